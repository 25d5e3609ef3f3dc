#include "compare/compared_case.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace opbench::compare {

ComparedCase::ComparedCase(const PerSide<spec::Case>& cases, std::vector<ComparedPass> passes,
                           const protocol::Settings& settings, numerics::Referee* referee)
    : passes(std::move(passes)), cases_(&cases), settings_(settings), referee_(referee) {}

void ComparedCase::run_round(ComparedPass& pass, Sides& sides, const Spending& start_up) {
  pass.run_round(sides, start_up, [&](std::size_t side, protocol::Pass timed) {
    return referee_ != nullptr && !followed_up_ ? referee_->spot_checks(side, cases()[side_b], timed)
                                                : std::nullopt;
  });
  const Comparison& row = pass.row;
  if (!row.has_failed()) return;
  if (!row.variant.empty()) spdlog::warn("{} {}", results::full_id(cases()[side_b]), row.note);
  if (row.pass != protocol::Pass::forward) return;
  // A backward pass begins with the same call, so it would only crash or hang again.
  for (ComparedPass& later : passes) {
    if (!later.is_open()) continue;
    later.close();
    later.row.status = row.status;
    later.row.note = row.note;
  }
}

void ComparedCase::follow_up(Sides& sides) {
  if (followed_up_ || std::ranges::any_of(passes, &ComparedPass::is_due)) return;
  followed_up_ = true;
  if (referee_ != nullptr && passes.front().row.status == Pairing::ok) check_outputs(sides);
  if (counts_work) count_work(sides);
}

// One check covers the gradients too, so its outcome goes on the row of each pass.
void ComparedCase::check_outputs(Sides& sides) {
  protocol::Settings settings = settings_;
  settings.backward = passes.size() > 1 && passes.back().row.status == Pairing::ok;
  const numerics::Checked found =
      referee_->check(cases()[side_a], {sides.worker(side_b), cases()[side_b], side_b}, settings);
  Agreement agreement{.verdict = name_of(found.check.verdict),
                      .relative_error = found.check.relative_error,
                      .fails_the_gate = found.check.verdict == results::CheckOutcome::mismatch,
                      .rerun = found.check.rerun};
  std::string note = found.check.reason.value_or("");
  if (!found.error.empty()) {
    agreement = {.verdict = "failed", .fails_the_gate = true};
    note = "a side failed in the check: " + text::first_line(found.error);
  }
  for (ComparedPass& pass : passes) {
    if (pass.row.status != Pairing::ok) continue;
    pass.row.agreement = agreement;
    pass.row.note = note;
    if (agreement.fails_the_gate) pass.close();
  }
}

void ComparedCase::count_work(Sides& sides) {
  const Pairing status = passes.front().row.status;
  if (status == Pairing::failed_a || status == Pairing::failed_both) return;
  const protocol::Settings one_call{.backward = settings_.backward,
                                    .warmup = 1,
                                    .iteration = 1,
                                    .metric = protocol::Clock::host,
                                    .seed = settings_.seed,
                                    .no_grad = settings_.no_grad};
  try {
    const protocol::Measurement counted =
        sides.worker(side_a).ask(protocol::Measure{.subject = cases()[side_a], .settings = one_call});
    for (ComparedPass& pass : passes) {
      pass.row.flops = counted.of(pass.row.pass).flops;
      pass.row.bytes = counted.of(pass.row.pass).bytes;
    }
    work = {.measurement = counted,
            .settings = settings_,
            .workers = {sides.worker(side_a).info(), sides.worker(side_b).info()},
            .setups = {sides.worker(side_a).options().setup, sides.worker(side_b).options().setup}};
  } catch (const client::RequestError& error) {
    spdlog::warn("{} has no rates: {}", results::full_id(cases()[side_a]), text::first_line(error.what()));
  }
}

}  // namespace opbench::compare
