#include "compare/compared_pass.h"

#include <algorithm>

namespace opbench::compare {
namespace {

/// Pairs each turn with the other side's two before it and two after it. So each side comes first equally
/// often, a machine that slows or speeds up favours neither, and a turn beside an interrupted one still
/// counts.
std::vector<stats::TurnPair> pairs_of(const SideTurns& a, const SideTurns& b, stats::Leader leader) {
  constexpr std::ptrdiff_t reach = 2;
  std::vector<stats::TurnPair> pairs;
  for (std::size_t allocation = 0; allocation < a.times.size(); ++allocation) {
    const std::vector<double>&of_a = a.times[allocation], &of_b = b.times[allocation];
    for (std::ptrdiff_t turn = 0; turn < std::ssize(of_a); ++turn) {
      const std::ptrdiff_t next = leader == stats::Leader::a ? turn : turn + 1;
      for (auto near = std::max(next - reach, {}); near < std::min(next + reach, std::ssize(of_b)); ++near)
        if (of_a[turn] > 0 && of_b[near] > 0) pairs.push_back({of_a[turn], of_b[near]});
    }
  }
  return pairs;
}

}  // namespace

ComparedPass::ComparedPass(const PerSide<spec::Case>& cases, protocol::Pass pass,
                           const protocol::Settings& settings, const stats::Rounds& no_rounds,
                           Schedule schedule)
    : row(comparison_of(cases[side_a], cases[side_b], pass)),
      cases_(&cases),
      settings_(settings),
      schedule_(schedule),
      no_rounds_(no_rounds),
      rounds_(no_rounds) {}

// A long one compiles or autotunes, perhaps in each round anew, and the other side would disturb that.
bool ComparedPass::has_quick_first_calls() const {
  if (rounds_.size() == 0) return false;
  const auto is_quick = [](std::optional<double> first_ms, double usual_ms) {
    constexpr double most_for_page_faults_ms = 20;
    return first_ms.value_or(0) < 2 * usual_ms + most_for_page_faults_ms;
  };
  const stats::TurnPair usual = rounds_.times();
  return is_quick(row.a_first_call_ms, usual.a) && is_quick(row.b_first_call_ms, usual.b);
}

// One disturbed warm-up could make like sides seem lopsided, and so give them unlike turns.
PerSide<protocol::Turn> ComparedPass::turns_for(const PerSide<protocol::Staged>& staged) {
  auto& [a, b] = least_sample_costs_;
  a = std::min(a, Milliseconds(staged[side_a].sample_cost));
  b = std::min(b, Milliseconds(staged[side_b].sample_cost));
  const bool starts_cold = std::ranges::any_of(staged, &protocol::Staged::starts_cold);
  return {turn_for(a, b, settings_, starts_cold), turn_for(b, a, settings_, starts_cold)};
}

// Unless the user chose a clock, a worker uses the device's where it can, and else the host's. Times by the
// two do not compare, so once either side needs the host's clock both use it, and earlier device times are
// dropped.
PerSide<SideTurns> ComparedPass::take_turns(Sides& sides, Spending& round,
                                            const SpotChecksOf& spot_checks_of) {
  const auto stage_of = [&](std::size_t side) {
    return protocol::Stage{.subject = cases_->at(side),
                           .settings = settings_,
                           .pass = row.pass,
                           .spot_checks = spot_checks_of(side, row.pass)};
  };
  const auto time_for = [&, start_up = round.overhead](const Spending& so_far) {
    return schedule_.turns_time(so_far, start_up);
  };
  PerSide<SideTurns> turns = sides.take_turns({.stage_of = stage_of,
                                               .turns_for = std::bind_front(&ComparedPass::turns_for, this),
                                               .time_for = time_for,
                                               .may_overlap = has_quick_first_calls()},
                                              round);
  for (const std::size_t side : {side_a, side_b}) {
    for (const protocol::Warning& warning : turns[side].warnings) keep_if_new(warnings_[side], warning);
  }
  const SideTurns& a = turns[side_a];
  if (!std::ranges::all_of(turns, &SideTurns::ran) || settings_.metric != protocol::Clock::automatic)
    return turns;
  if (!a.times.empty() && a.clock == row.clock.value_or(a.clock)) return turns;
  settings_.metric = protocol::Clock::host;
  if (row.clock != protocol::Clock::host) {
    row.clock.reset();
    rounds_ = no_rounds_;
    spent_ = {};
    least_sample_costs_.fill(Milliseconds::max());
    settled_once_ = false;
  }
  return take_turns(sides, round, spot_checks_of);
}

void ComparedPass::run_round(Sides& sides, const Spending& start_up, const SpotChecksOf& spot_checks_of) {
  Spending round = start_up;
  const auto [a, b] = take_turns(sides, round, spot_checks_of);
  round.rounds = 1;
  spent_ += round;
  const auto leader = sides.leader() == side_a ? stats::Leader::a : stats::Leader::b;
  const auto pairs = pairs_of(a, b, leader);
  if (pairs.empty() || a.clock != row.clock.value_or(a.clock)) return give_up(a, b);
  rounds_.add(pairs, leader);
  row.clock = a.clock;
  row.a_attention = a.attention_backend;
  row.b_attention = b.attention_backend;
  row.a_first_call_ms = std::max(row.a_first_call_ms, a.first_call_ms);
  row.b_first_call_ms = std::max(row.b_first_call_ms, b.first_call_ms);
  settled_once_ |= rounds_.settled();
  open_ = !settled_once_ || is_worth_refining();
}

// A large speed-up settles its verdict while its interval is still wide. But it is the figure that gets
// quoted, and two variants can be told apart at the threshold only if each is known to half of that.
bool ComparedPass::is_worth_refining() const {
  if (row.variant.empty() || spent_.mostly_waits() || !schedule_.allows_another(spent_)) return false;
  if (!rounds_.settled()) return true;
  const stats::Ratio ratio = rounds_.ratio();
  return rounds_.verdict() != stats::Verdict::same && ratio.high / ratio.value - 1 > rounds_.threshold() / 2;
}

void ComparedPass::give_up(const SideTurns& a, const SideTurns& b) {
  open_ = false;
  if (!b.error.empty()) {
    row.status = a.error.empty() ? Pairing::failed_b : Pairing::failed_both;
    row.note = (a.error.empty() ? "fails in B: " : "fails on both sides: ") + text::first_line(b.error);
  } else if (!a.error.empty()) {
    row.status = Pairing::failed_a;
    row.note = "fails in A: " + text::first_line(a.error);
  } else if (a.ran() && b.ran()) {
    row.status = Pairing::skipped;
    const bool one_clock = !a.times.empty() && a.clock == row.clock.value_or(a.clock);
    row.note = one_clock ? "too quick for the clock; use --exec-mode continuous"
                         : "one clock could not time both sides throughout; use --metric host";
  } else if (a.has_pass && (row.b_call.empty() || !row.variant.empty())) {
    row.status = Pairing::failed_b;
    row.note = "fails in B: the same call has no backward pass there";
  } else {
    // A variant's gradients have no use where its baseline has none.
    exists_ = a.has_pass || (b.has_pass && row.variant.empty());
    row.status = a.has_pass ? Pairing::only_a : Pairing::only_b;
    row.note = a.has_pass ? "only A has this pass" : "only B has this pass";
  }
}

stats::Rounds* ComparedPass::evidence() {
  return row.status == Pairing::ok && !row.fails_its_check() ? &rounds_ : nullptr;
}

Comparison ComparedPass::result() const {
  Comparison found = row;
  found.set_warnings(warnings_[side_a], warnings_[side_b]);
  if (row.status == Pairing::ok && rounds_.size() > 0) {
    found.ratio = rounds_.ratio();
    found.verdict = rounds_.verdict();
    found.a_ms = rounds_.times().a;
    found.b_ms = rounds_.times().b;
    found.a_runs = found.b_runs = static_cast<std::int64_t>(rounds_.size());
    if (const auto more = rounds_.rounds_to_close())
      found.more_time_ms = Milliseconds(spent_.a_round() * *more).count();
  }
  if (row.fails_its_check()) found.withhold_verdict();
  return found;
}

}  // namespace opbench::compare
