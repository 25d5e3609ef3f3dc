#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/comparison.h"
#include "compare/sides.h"
#include "numerics/tolerance.h"
#include "stats/rounds.h"

namespace opbench::compare {

/// One pass of one case while its sides are compared: the evidence on each side against the baseline.
class ComparedPass {
 public:
  /// `cases` must outlive it. `no_rounds` has the threshold and the error rate.
  ComparedPass(const PerSide<spec::Case>& cases, protocol::Pass pass, const protocol::Settings& settings,
               const stats::Rounds& no_rounds);

  /// Whether some side's verdict needs more rounds.
  bool is_open() const;
  void close();
  /// The fewest observations that an open side has.
  std::size_t observations() const;

  /// Gives each open side one more observation, or closes it with the reason why there is none.
  void run_round(Sides& sides, Seconds time);
  /// One check covers a case's gradients too, and goes on its forward row.
  void check_outputs(Sides& sides, const numerics::ToleranceFlags& tolerance);

  /// Adds a row for each side but the baseline, unless neither has the pass. An open one gets `open_note`.
  void add_rows(ComparisonReport& found, const std::string& open_note) const;

  Seconds spent{};

 private:
  struct Candidate {
    std::size_t side;
    Comparison row;
    stats::Rounds rounds;
    bool open = true;
    bool exists = true;  ///< False once neither it nor the baseline turns out to have the pass.
  };

  std::vector<SideTurns> take_turns(Sides& sides, Seconds time);
  static void give_up(Candidate& candidate, const SideTurns& a, const SideTurns& b);

  const PerSide<spec::Case>* cases_;
  protocol::Pass pass_;
  protocol::Settings settings_;
  stats::Rounds no_rounds_;
  std::optional<protocol::Clock> clock_;  ///< That of all observations so far.
  std::vector<Candidate> candidates_;     ///< Side 1 and on.
  PerSide<std::vector<protocol::Warning>> warnings_;
};

}  // namespace opbench::compare
