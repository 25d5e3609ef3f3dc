#include "compare/live.h"

#include <fmt/format.h>
#include <sched.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>

#include "compare/compared_pass.h"
#include "compare/schedule.h"
#include "os/interrupt.h"
#include "report/cell_text.h"
#include "results/cases.h"
#include "sweep/options.h"

namespace opbench::compare {
namespace {

using LiveClock = std::chrono::steady_clock;

/// Cores differ in speed and in their neighbours, so single-threaded sides share the one that we are on.
PerSide<client::WorkerOptions> on_one_core(PerSide<client::WorkerOptions> sides) {
  const int core = sched_getcpu();
  const auto is_free = [](const auto& side) { return side.setup.threads == 1 && side.setup.pin.empty(); };
  if (core < 0 || !std::ranges::all_of(sides, is_free)) return sides;
  for (client::WorkerOptions& side : sides) side.setup.pin = {core};
  return sides;
}

std::vector<ComparedPass> passes_of(const Lineup& lineup, const LiveOptions& options) {
  std::vector<protocol::Pass> wanted{protocol::Pass::forward};
  if (options.settings.backward) wanted.push_back(protocol::Pass::backward);
  const std::size_t comparisons = lineup.cases.size() * wanted.size() * (lineup.workers.size() - 1);
  const stats::Rounds no_rounds(options.threshold, stats::error_rate_for(comparisons));
  std::vector<ComparedPass> passes;
  for (const auto& cases : lineup.cases) {
    for (const protocol::Pass pass : wanted) passes.emplace_back(cases, pass, options.settings, no_rounds);
  }
  return passes;
}

/// `start_up` is what the workers of the first round took, which are running.
void run_rounds(Sides& sides, std::vector<ComparedPass>& passes, const Schedule& schedule, Seconds start_up,
                const std::function<void()>& on_progress) {
  constexpr std::chrono::seconds progress_interval(5);
  std::vector<ComparedPass*> open;
  open.reserve(passes.size());
  for (ComparedPass& pass : passes) open.push_back(&pass);
  auto mark = sides.now(), reported = mark;
  const auto lap = [&] {
    const auto before = std::exchange(mark, sides.now());
    return Seconds(mark - before);
  };
  Seconds all_spent{};
  for (std::size_t round = 1; !open.empty(); ++round) {
    if (round > 1) {
      sides.renew();
      start_up = lap();
    }
    Seconds round_spent{};
    for (ComparedPass* pass : open) {
      pass->run_round(sides, schedule.turns_time(start_up, open.size()));
      const Seconds spent = lap() + schedule.charged(start_up) / open.size();
      pass->spent += spent;
      round_spent += spent;
    }
    all_spent += round_spent;
    for (ComparedPass* pass : open) {
      if (!schedule.allows_another(pass->observations(), pass->spent, all_spent + round_spent)) pass->close();
    }
    std::erase_if(open, [](const ComparedPass* pass) { return !pass->is_open(); });
    if (!open.empty() && mark - reported > progress_interval) {
      spdlog::info("round {}: {} of {} verdicts are open", round, open.size(), passes.size());
      on_progress();
      reported = mark;
    }
  }
}

/// `found` with the rows as they stand.
ComparisonReport with_rows(ComparisonReport found, const std::vector<ComparedPass>& passes,
                           const std::string& open_note) {
  std::size_t absent = 0;
  for (const ComparedPass& pass : passes) {
    const std::size_t before = found.rows.size();
    pass.add_rows(found, open_note);
    absent += found.rows.size() == before ? 1 : 0;
  }
  if (absent > 0) found.notes.push_back(fmt::format("{} case(s) have no backward pass.", absent));
  const auto ran_out = [&](const Comparison& row) {
    return row.ratio && row.verdict == stats::Verdict::inconclusive && row.note != open_note;
  };
  if (std::ranges::any_of(found.rows, ran_out))
    found.notes.emplace_back("Time ran out with verdicts open. Raise --max-time or --threshold.");
  return found;
}

report::Facts describe_sides(Sides& sides, std::size_t count, const protocol::Settings& settings) {
  const auto header_of = [&](std::size_t side) {
    return sweep::make_header({.worker = sides.worker(side).options(), .settings = settings},
                              sides.worker(side).info());
  };
  report::Facts facts{{"device", sides.worker(0).info().device_name},
                      {"samples", results::kind_of_sample(header_of(0))}};
  for (std::size_t side = 0; side < count; ++side) {
    const client::WorkerOptions& options = sides.worker(side).options();
    std::vector<std::string> parts{"libtorch " + sides.worker(side).info().libtorch_version,
                                   fmt::format("{} thread(s)", options.setup.threads)};
    if (!options.program.empty()) parts.push_back(options.program.string());
    parts.insert(parts.end(), options.environment.begin(), options.environment.end());
    parts.insert(parts.end(), options.setup.libraries.begin(), options.setup.libraries.end());
    facts.emplace_back(side_name(side), text::join(parts, ", "));
  }
  return facts;
}

}  // namespace

ComparisonReport compare_live(const Lineup& lineup, const LiveOptions& options) {
  const auto began = LiveClock::now();
  Sides sides(on_one_core(lineup.workers));
  for (std::size_t side = 0; side < lineup.workers.size(); ++side) {
    sweep::resolve(sides.worker(side), [&, next = lineup.cases.begin()]() mutable {
      return next == lineup.cases.end() ? std::nullopt : std::optional((next++)->at(side));
    });
  }
  ComparisonReport found{.title = "B against A, taking turns",
                         .facts = describe_sides(sides, lineup.workers.size(), options.settings),
                         .threshold = options.threshold,
                         .notes = lineup.notes};
  for (const auto& [name, fact] : found.facts) spdlog::info("{}: {}", name, report::readable(fact, {}));
  std::vector<ComparedPass> passes = passes_of(lineup, options);
  const Schedule schedule{.each = Seconds(options.settings.max_time) * lineup.cases.size() / passes.size(),
                          .passes = passes.size(),
                          .start_up_counts = lineup.workers[0].setup.device == "cpu"};
  try {
    run_rounds(sides, passes, schedule, LiveClock::now() - began,
               [&] { options.on_progress(with_rows(found, passes, "unfinished")); });
    for (ComparedPass& pass : passes) {
      if (options.check) pass.check_outputs(sides, options.tolerance);
    }
  } catch (const os::Interrupted&) {
    found.interrupted = true;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    found.failed = true;
    found.notes.push_back(fmt::format("Stopped early: {}", error.what()));
  }
  return with_rows(found, passes, found.interrupted ? "interrupted" : "unfinished");
}

}  // namespace opbench::compare
