#include "compare/compared_pass.h"

#include <algorithm>
#include <span>

#include "numerics/check.h"

namespace opbench::compare {
namespace {

std::string first_line(const std::string& error) { return error.substr(0, error.find('\n')); }

std::vector<stats::TurnPair> pairs_of(const SideTurns& a, const SideTurns& b) {
  std::vector<stats::TurnPair> pairs;
  for (std::size_t turn = 0; turn < a.times.size(); ++turn) {
    if (a.times[turn] > 0 && b.times[turn] > 0) pairs.push_back({a.times[turn], b.times[turn]});
  }
  return pairs;
}

}  // namespace

ComparedPass::ComparedPass(const PerSide<spec::Case>& cases, protocol::Pass pass,
                           const protocol::Settings& settings, const stats::Rounds& no_rounds)
    : cases_(&cases), pass_(pass), settings_(settings), no_rounds_(no_rounds), warnings_(cases.size()) {
  for (std::size_t side = 1; side < cases.size(); ++side) {
    Comparison row = comparison_of(cases[0], pass);
    const spec::Case& own = cases[side];
    if (own.key != cases[0].key)
      row.b_call = (own.op_name == cases[0].op_name ? "" : own.op_name + ' ') + spec::describe(own.config);
    candidates_.push_back({side, std::move(row), no_rounds});
  }
}

bool ComparedPass::is_open() const { return std::ranges::any_of(candidates_, &Candidate::open); }

std::size_t ComparedPass::observations() const {
  std::size_t fewest = SIZE_MAX;
  for (const Candidate& candidate : candidates_) {
    if (candidate.open) fewest = std::min(fewest, candidate.rounds.size());
  }
  return fewest;
}

void ComparedPass::close() {
  for (Candidate& candidate : candidates_) candidate.open = false;
}

// Unless the user chose a clock, a worker uses the device's where it can, and else the host's. Times by the
// two do not compare, so once any side needs the host's clock all use it, and earlier device times are
// dropped.
std::vector<SideTurns> ComparedPass::take_turns(Sides& sides, Seconds time) {
  std::vector<std::size_t> which{0};
  for (const Candidate& candidate : candidates_) {
    if (candidate.open) which.push_back(candidate.side);
  }
  std::vector<SideTurns> turns = sides.take_turns(which, *cases_, settings_, pass_, time);
  for (const SideTurns& one : turns) {
    for (const protocol::Warning& warning : one.warnings) keep_if_new(warnings_[one.side], warning);
  }
  if (!std::ranges::all_of(turns, &SideTurns::ran) || settings_.metric != protocol::Clock::automatic)
    return turns;
  if (!turns[0].times.empty() && turns[0].clock == clock_.value_or(turns[0].clock)) return turns;
  settings_.metric = protocol::Clock::host;
  if (clock_ != protocol::Clock::host) {
    clock_.reset();
    for (Candidate& candidate : candidates_) {
      if (candidate.open) candidate.rounds = no_rounds_;
    }
  }
  return take_turns(sides, time);
}

void ComparedPass::run_round(Sides& sides, Seconds time) {
  const std::vector<SideTurns> turns = take_turns(sides, time);
  const SideTurns& a = turns[0];
  const bool all_ran = std::ranges::all_of(turns, &SideTurns::ran);
  if (!clock_ && !a.times.empty()) clock_ = a.clock;
  for (const SideTurns& b : std::span(turns).subspan(1)) {
    Candidate& candidate = candidates_[b.side - 1];
    if (const auto pairs = pairs_of(a, b); !pairs.empty() && a.clock == clock_) {
      candidate.rounds.add(pairs);
      candidate.row.clock = clock_;
      candidate.open = !candidate.rounds.settled();
    } else if (all_ran || !a.ran() || !b.ran()) {  // Otherwise a third side cut the round short.
      give_up(candidate, a, b);
    }
  }
}

void ComparedPass::give_up(Candidate& candidate, const SideTurns& a, const SideTurns& b) {
  candidate.open = false;
  Comparison& row = candidate.row;
  if (!b.error.empty()) {
    row.status = a.error.empty() ? Pairing::failed_b : Pairing::failed_both;
    row.note = (a.error.empty() ? "fails in B: " : "fails on both sides: ") + first_line(b.error);
  } else if (!a.error.empty()) {
    row.status = Pairing::failed_a;
    row.note = "fails in A: " + first_line(a.error);
  } else if (a.ran() && b.ran()) {
    row.status = Pairing::skipped;
    const bool one_clock = !a.times.empty() && a.clock == row.clock.value_or(a.clock);
    row.note = one_clock ? "too quick for the clock; use --exec-mode continuous"
                         : "one clock could not time both sides throughout; use --metric host";
  } else if (a.has_pass && row.b_call.empty()) {
    row.status = Pairing::failed_b;
    row.note = "fails in B: the same call has no backward pass there";
  } else {
    candidate.exists = a.has_pass || b.has_pass;
    row.status = a.has_pass ? Pairing::only_a : Pairing::only_b;
    row.note = a.has_pass ? "only A has this pass" : "only B has this pass";
  }
}

void ComparedPass::check_outputs(Sides& sides, const numerics::ToleranceFlags& tolerance) {
  for (Candidate& candidate : candidates_) {
    Comparison& row = candidate.row;
    if (pass_ != protocol::Pass::forward || row.status != Pairing::ok) continue;
    try {
      const results::Check check = numerics::check_sides(
          {sides.worker(0), cases_->front(), settings_},
          {sides.worker(candidate.side), cases_->at(candidate.side), settings_}, tolerance);
      row.agreement = {name_of(check.verdict), check.relative_error,
                       check.verdict == results::CheckOutcome::mismatch};
      row.note = check.reason.value_or("");
    } catch (const client::RequestError& error) {
      row.agreement = {.verdict = "failed", .fails_the_gate = true};
      row.note = "a side failed in the check: " + first_line(error.what());
    }
  }
}

void ComparedPass::add_rows(ComparisonReport& found, const std::string& open_note) const {
  for (const Candidate& candidate : candidates_) {
    if (!candidate.exists) continue;
    Comparison& row = found.rows.emplace_back(candidate.row);
    const stats::Rounds& rounds = candidate.rounds;
    if (row.status == Pairing::ok && rounds.size() > 0) {
      row.ratio = rounds.ratio();
      row.verdict = stats::judge(*row.ratio, found.threshold);
      row.a_ms = rounds.times().a;
      row.b_ms = rounds.times().b;
      row.a_runs = row.b_runs = static_cast<std::int64_t>(rounds.size());
    }
    if (candidate.open) row.note = open_note;
    row.set_warnings(warnings_[0], warnings_[candidate.side]);
    found.failed |= row.status == Pairing::failed_a || row.status == Pairing::failed_both;
  }
}

}  // namespace opbench::compare
