#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compare/comparison.h"
#include "compare/schedule.h"
#include "compare/sides.h"
#include "stats/rounds.h"

namespace opbench::compare {

/// One pass of one case while its sides are compared: the evidence on B against A.
class ComparedPass {
 public:
  using SpotChecksOf = std::function<std::optional<protocol::SpotChecks>(std::size_t side, protocol::Pass)>;

  /// `cases` must outlive it. `no_rounds` has the threshold and the number of comparisons.
  ComparedPass(const PerSide<spec::Case>& cases, protocol::Pass pass, const protocol::Settings& settings,
               const stats::Rounds& no_rounds, Schedule schedule);

  /// Whether its verdict needs another round, and its own budget has room for that.
  bool is_due() const { return open_ && !settled_once_ && schedule_.allows_another(spent_); }
  /// Whether it has a use for a round from the time that is left when no pass is due.
  bool wants_more() const { return open_ && (settled_once_ || schedule_.allows_borrowing(spent_)); }
  bool is_open() const { return open_; }
  bool lacks_verdict() const { return open_ && !settled_once_; }
  void close() { open_ = false; }
  const Spending& spent() const { return spent_; }

  /// Adds one observation, or closes the pass with the reason why there is none. `start_up` is its share of
  /// what the round's workers cost.
  void run_round(Sides& sides, const Spending& start_up, const SpotChecksOf& spot_checks_of);

  /// False once neither side turns out to have the pass.
  bool exists() const { return exists_; }
  /// Null where the row will have no verdict.
  stats::Rounds* evidence();
  /// The row with its times and verdict so far.
  Comparison result() const;

  Comparison row;  ///< All that is known but the times.

 private:
  PerSide<SideTurns> take_turns(Sides& sides, Spending& round, const SpotChecksOf& spot_checks_of);
  bool has_quick_first_calls() const;
  PerSide<protocol::Turn> turns_for(const PerSide<protocol::Staged>& staged);
  bool is_worth_refining() const;
  void give_up(const SideTurns& a, const SideTurns& b);

  const PerSide<spec::Case>* cases_;
  protocol::Settings settings_;
  Schedule schedule_;
  stats::Rounds no_rounds_, rounds_;
  Spending spent_;
  PerSide<Milliseconds> least_sample_costs_{Milliseconds::max(), Milliseconds::max()};
  bool open_ = true, exists_ = true;
  bool settled_once_ = false;
  PerSide<std::vector<protocol::Warning>> warnings_;
};

}  // namespace opbench::compare
