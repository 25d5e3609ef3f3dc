#pragma once

#include <algorithm>
#include <cstddef>

#include "stats/rounds.h"
#include "text/units.h"

namespace opbench::compare {

/// How a live comparison spends its time.
struct Schedule {
  static constexpr int rounds_wanted = 75;        ///< In a budget. Many rounds tell more than long ones.
  static constexpr int least_rounds_wanted = 10;  ///< The same where workers are slow to start.
  static constexpr int start_up_per_turns =
      3;                                  ///< Turns grow so that starting takes at most this much longer.
  static constexpr int most_budgets = 5;  ///< What one pass may spend, with the time that others saved.

  Seconds each;  ///< The budget of one pass of one case.
  std::size_t passes = 1;
  /// False on a GPU, where each worker makes a context, and four rounds of that would use up a budget.
  bool start_up_counts = true;

  /// What starting a round's workers costs the budgets. The open passes share it.
  Seconds charged(Seconds start_up) const { return start_up_counts ? start_up : Seconds(0); }

  /// How long each open pass takes turns in a round.
  Seconds turns_time(Seconds start_up, std::size_t open) const {
    return std::min(each / least_rounds_wanted,
                    std::max(each / rounds_wanted, start_up / (start_up_per_turns * open)));
  }

  /// Whether a pass gets one more round, by whose end all passes together would have spent `by_next`. What
  /// settled passes have saved goes to the open ones.
  bool allows_another(std::size_t rounds, Seconds spent, Seconds by_next) const {
    if (rounds < stats::Rounds::fewest) return true;
    const Seconds then = spent + spent / rounds;
    return then <= each || (by_next <= each * passes && then <= most_budgets * each);
  }
};

}  // namespace opbench::compare
