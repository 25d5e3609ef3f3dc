#pragma once

#include <algorithm>
#include <cstddef>

#include "protocol/turns.h"
#include "stats/rounds.h"
#include "text/units.h"

namespace opbench::compare {

/// Where the time of one pass of one case has gone.
struct Spending {
  std::size_t rounds = 0;
  Seconds turns{};
  Seconds overhead{};  ///< Making its inputs, and its share of starting workers.
  /// What the budget leaves out, since a few rounds of it would use a budget up: importing, compiling, and
  /// making a GPU's context.
  Seconds waiting{};

  Seconds charged() const { return turns + overhead; }
  Seconds a_round() const { return charged() / std::max<std::size_t>(rounds, 1); }
  /// Then each further round costs the user much more than the budget shows.
  bool mostly_waits() const { return waiting > charged(); }

  Spending& operator+=(const Spending& more) {
    return *this = {rounds + more.rounds, turns + more.turns, overhead + more.overhead,
                    waiting + more.waiting};
  }
};

/// How a live comparison spends its time.
///
/// An observation varies for two reasons: its processes and allocations are a draw, and its turns scatter.
/// Longer rounds reduce only the second, and more rounds reduce both but each has its overhead. On recorded
/// rounds of many kinds of call, the interval was about narrowest where turns took three times as long as
/// making the inputs, and often twice as wide where they took a third as long. Estimating the two variances
/// for each case does worse, since short rounds hide the scatter that would lengthen them.
struct Schedule {
  static constexpr int most_rounds = 300;   ///< In a budget.
  static constexpr int rounds_wanted = 20;  ///< With fewer, Student's t widens the interval a great deal.
  static constexpr int least_rounds = 8;    ///< Turns never take more than this share of a budget.
  /// How long an allocation is used, over how long it took to make.
  static constexpr int use_per_staging = 3;
  static constexpr int most_budgets = 5;  ///< What one pass may spend, with the time that others saved.

  Seconds each;  ///< The budget of one pass of one case.

  /// How long to take turns in a round that has cost `round` so far, of which `start_up` went to its workers.
  /// That is not tripled: it is large where workers are started anew, and those differ more than forks do.
  Seconds turns_time(const Spending& round, Seconds start_up) const {
    const Seconds best = use_per_staging * (round.overhead - start_up + round.waiting) + start_up;
    const Seconds affordable =
        std::clamp(each / rounds_wanted - round.overhead, best / use_per_staging, best);
    return std::clamp(affordable, each / most_rounds, each / least_rounds);
  }

  /// Whether a pass's own budget has room for one more round.
  bool allows_another(const Spending& spent) const {
    return spent.rounds < stats::Rounds::fewest || spent.charged() + spent.a_round() <= each;
  }

  /// Whether it may have one more from the time that other passes saved.
  bool allows_borrowing(const Spending& spent) const {
    return !spent.mostly_waits() && spent.charged() + spent.a_round() <= most_budgets * each;
  }
};

/// One side's turn, given what a sample costs it and the other side. Both get the same number of samples.
///
/// A shared core changes speed within a millisecond, so turns are as short as the cost of a switch allows.
/// But the other side leaves the caches and predictors full of its own, and perhaps the vector units off.
/// Sides of like length suffer alike. A quick side after a slow one would read two or three times too slow,
/// so it first makes calls that are discarded, for as long as the slow one ran, up to the time that the core
/// takes to recover. `starts_cold` is that of either side's protocol::Staged.
inline protocol::Turn turn_for(Milliseconds own, Milliseconds other, const protocol::Settings& settings,
                               bool starts_cold = false) {
  constexpr Milliseconds length(0.1), recovery(1);
  constexpr double most_samples = 100, lopsided_from = 2;
  const Milliseconds dearer = std::max(own, other);
  const auto fitting = static_cast<std::int64_t>(std::clamp(length / dearer, 1.0, most_samples));
  const bool is_lopsided = dearer >= lopsided_from * std::min(own, other);
  // In a longer sample a cold start does not show. It shows less if the data is to be cold anyway.
  const bool shows_less = settings.cache_state() == protocol::Cache::cold && !is_lopsided && !starts_cold;
  const Milliseconds hides_it(shows_less ? 0.25 : 20);
  protocol::Turn turn{
      .discarded = (is_lopsided ? own : dearer) > hides_it ? 0 : static_cast<std::size_t>(1 + fitting / 4),
      .samples = static_cast<std::size_t>(settings.iteration.value_or(fitting))};
  if (is_lopsided && own > Milliseconds())
    turn.discarded = std::max(turn.discarded, static_cast<std::size_t>(std::min(other, recovery) / own));
  return turn;
}

}  // namespace opbench::compare
