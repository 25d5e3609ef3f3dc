#include "compare/live.h"

#include <fmt/format.h>
#include <sched.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <unordered_set>

#include "compare/schedule.h"
#include "numerics/check.h"
#include "os/interrupt.h"
#include "report/cell_text.h"
#include "results/cases.h"
#include "sweep/options.h"

namespace opbench::compare {
namespace {

using LiveClock = std::chrono::steady_clock;

/// Cores differ in speed and in their neighbours, so single-threaded sides share the one that we are on.
Both<client::WorkerOptions> on_one_core(Both<client::WorkerOptions> sides) {
  const int core = sched_getcpu();
  const auto is_free = [](const auto& side) { return side.setup.threads == 1 && side.setup.pin.empty(); };
  if (core >= 0 && std::ranges::all_of(sides, is_free)) sides[0].setup.pin = sides[1].setup.pin = {core};
  return sides;
}

/// One pass of one case while it is compared.
struct Contest {
  const Both<spec::Case>* cases;
  Comparison row;
  stats::Rounds rounds;
  Seconds spent{};
  bool closed = false;
  bool exists = true;  ///< False once neither side turns out to have the pass.
};

std::string call_of(const spec::Case& c) { return c.op_name + ' ' + spec::describe(c.config); }

std::vector<Contest> contests_of(const std::vector<Both<spec::Case>>& pairs, const LiveOptions& options) {
  std::vector<protocol::Pass> passes{protocol::Pass::forward};
  if (options.settings.backward) passes.push_back(protocol::Pass::backward);
  const stats::Rounds none(options.threshold, stats::error_rate_for(pairs.size() * passes.size()));
  std::vector<Contest> contests;
  for (const auto& cases : pairs) {
    for (const protocol::Pass pass : passes) {
      Comparison& row = contests.emplace_back(&cases, comparison_of(cases[0], pass), none).row;
      if (cases[0].key != cases[1].key) {
        row.b_call =
            cases[0].op_name == cases[1].op_name ? spec::describe(cases[1].config) : call_of(cases[1]);
      }
    }
  }
  return contests;
}

std::string first_line(const std::string& error) { return error.substr(0, error.find('\n')); }

void give_up(Contest& contest, const Turns& turns) {
  contest.closed = true;
  Comparison& row = contest.row;
  const auto& [in_a, in_b] = turns.errors;
  if (!in_b.empty()) {
    row.status = in_a.empty() ? Status::failed_b : Status::failed_both;
    row.note = (in_a.empty() ? "fails in B: " : "fails on both sides: ") + first_line(in_b);
  } else if (!in_a.empty()) {
    row.status = Status::failed_a;
    row.note = "fails in A: " + first_line(in_a);
  } else if (turns.ok()) {
    row.status = Status::skipped;
    row.note = "too quick for the clock; use --exec-mode continuous";
  } else if (turns.has_pass[0] && row.b_call.empty()) {
    row.status = Status::failed_b;
    row.note = "fails in B: the same call has no backward pass there";
  } else {
    contest.exists = turns.has_pass[0] || turns.has_pass[1];
    row.status = turns.has_pass[0] ? Status::only_a : Status::only_b;
    row.note = turns.has_pass[0] ? "only A has this pass" : "only B has this pass";
  }
}

/// Each round has two fresh workers, which go through every contest that is still open.
void play(Sides& sides, std::vector<Contest>& contests, const Schedule& schedule,
          LiveClock::time_point began) {
  std::vector<Contest*> open;
  open.reserve(contests.size());
  for (Contest& contest : contests) open.push_back(&contest);
  Seconds start_up = LiveClock::now() - began;
  auto reported = began;
  for (std::size_t round = 1; !open.empty(); ++round) {
    auto mark = LiveClock::now();
    const auto lap = [&] { return Seconds(LiveClock::now() - std::exchange(mark, LiveClock::now())); };
    if (round > 1) {
      sides.renew();
      start_up = lap();
    }
    Seconds round_time = start_up;
    for (Contest* contest : open) {
      const Turns turns =
          sides.take_turns(*contest->cases, contest->row.pass, schedule.turns_time(start_up, open.size()));
      if (turns.ok() && !turns.pairs.empty()) {
        contest->rounds.add(turns.pairs);
        contest->closed = contest->rounds.settled();
      } else {
        give_up(*contest, turns);
      }
      const Seconds taken = lap();
      contest->spent += taken + start_up / open.size();
      round_time += taken;
    }
    const Seconds by_next = LiveClock::now() - began + round_time;
    std::erase_if(open, [&](Contest* contest) {
      return contest->closed |= !schedule.allows_another(round, contest->spent, by_next);
    });
    if (!open.empty() && mark - reported > std::chrono::seconds(5)) {
      spdlog::info("round {}: {} of {} verdicts are open", round, open.size(), contests.size());
      reported = mark;
    }
  }
}

/// One check covers a case's gradients too, and goes on its forward row.
void check_outputs(Sides& sides, std::vector<Contest>& contests, const LiveOptions& options) {
  for (Contest& contest : contests) {
    Comparison& row = contest.row;
    if (row.pass != protocol::Pass::forward || row.status != Status::ok) continue;
    const auto& [a, b] = *contest.cases;
    try {
      const numerics::Check check = numerics::check_sides(
          {sides.worker(0), a, options.settings}, {sides.worker(1), b, options.settings}, options.tolerance);
      row.agreement = {name_of(check.verdict), check.relative_error,
                       check.verdict == numerics::CheckOutcome::mismatch};
      row.note = check.reason.value_or("");
    } catch (const client::RequestError& error) {
      row.agreement = {.verdict = "failed", .fails_the_gate = true};
      row.note = "a side failed in the check: " + first_line(error.what());
    }
  }
}

Comparison concluded(Contest& contest, double threshold) {
  Comparison& row = contest.row;
  if (row.status == Status::ok && contest.rounds.size() > 0) {
    row.ratio = contest.rounds.ratio();
    row.verdict = stats::judge(*row.ratio, threshold);
    row.a_ms = contest.rounds.times().a;
    row.b_ms = contest.rounds.times().b;
    row.a_runs = row.b_runs = static_cast<std::int64_t>(contest.rounds.size());
  }
  if (!contest.closed) row.note = "interrupted";
  return std::move(row);
}

report::Facts describe_sides(Sides& sides, const protocol::Settings& settings) {
  const auto header_of = [&](std::size_t side) {
    return sweep::make_header({.worker = sides.worker(side).options(), .settings = settings},
                              sides.worker(side).info());
  };
  report::Facts facts{{"device", sides.worker(0).info().device_name},
                      {"samples", results::kind_of_sample(header_of(0))}};
  for (const std::size_t side : {0, 1}) {
    const client::WorkerOptions& options = sides.worker(side).options();
    std::vector<std::string> parts{"libtorch " + sides.worker(side).info().libtorch_version,
                                   fmt::format("{} thread(s)", options.setup.threads)};
    if (!options.program.empty()) parts.push_back(options.program.string());
    parts.insert(parts.end(), options.environment.begin(), options.environment.end());
    parts.insert(parts.end(), options.setup.libraries.begin(), options.setup.libraries.end());
    facts.emplace_back(side == 0 ? "A" : "B", text::join(parts, ", "));
  }
  return facts;
}

}  // namespace

std::vector<Both<spec::Case>> pair_cases(const spec::Sweep& a, const spec::Sweep& b,
                                         const sweep::Selection& selection) {
  if (a.size() != b.size()) {
    throw InputError(
        fmt::format("cases are paired by position, but side A has {} and side B has {}", a.size(), b.size()));
  }
  std::unordered_set<std::string> chosen;
  for (const auto next = sweep::choose(a, selection).cases(); const auto c = next();) chosen.insert(c->key);
  std::vector<Both<spec::Case>> pairs;
  for (const auto next_a = a.cases(), next_b = b.cases(); const auto in_a = next_a();) {
    const auto in_b = next_b();
    if (chosen.contains(in_a->key)) pairs.push_back({*in_a, *in_b});
  }
  if (pairs.empty()) throw InputError("no case is chosen, so there is nothing to compare");
  return pairs;
}

Findings compare_live(const std::vector<Both<spec::Case>>& pairs, const LiveOptions& options) {
  const auto began = LiveClock::now();
  Sides sides(on_one_core(options.workers), options.settings);
  for (const std::size_t side : {0, 1}) {
    sweep::resolve(sides.worker(side), [&, next = pairs.begin()]() mutable {
      return next == pairs.end() ? std::nullopt : std::optional((next++)->at(side));
    });
  }
  Findings findings{.title = "B against A, taking turns",
                    .facts = describe_sides(sides, options.settings),
                    .threshold = options.threshold};
  for (const auto& [name, fact] : findings.facts) spdlog::info("{}: {}", name, report::readable(fact, {}));
  std::vector<Contest> contests = contests_of(pairs, options);
  const Seconds each(options.settings.max_time * static_cast<double>(pairs.size()) /
                     static_cast<double>(contests.size()));
  try {
    play(sides, contests, {.each = each, .contests = contests.size()}, began);
    if (options.check) check_outputs(sides, contests, options);
  } catch (const os::Interrupted&) {
    findings.interrupted = true;
  }

  for (Contest& contest : contests) {
    if (contest.exists) findings.rows.push_back(concluded(contest, options.threshold));
  }
  if (const auto absent = contests.size() - findings.rows.size(); absent > 0) {
    findings.notes.push_back(fmt::format("{} case(s) have no backward pass.", absent));
  }
  const auto is_open = [](const Comparison& row) {
    return row.ratio && row.verdict == stats::Verdict::inconclusive;
  };
  if (!findings.interrupted && std::ranges::any_of(findings.rows, is_open)) {
    findings.notes.emplace_back("Time ran out with verdicts open. Raise --max-time or --threshold.");
  }
  return findings;
}

}  // namespace opbench::compare
