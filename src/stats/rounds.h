#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "stats/verdict.h"

namespace opbench::stats {

/// The two sides' times in neighbouring turns. Whatever slows the machine for longer than that slows both.
struct TurnPair {
  double a = 0, b = 0;
};

/// The evidence of a live comparison, and the test of it.
///
/// A process keeps its memory layout for life, so the turns of the same workers are not independent. Each
/// round, with its fresh workers, is therefore one observation: the median of log(B / A) over its turns. The
/// ratio is the trimmed mean of the observations, with Tukey and McLaughlin's interval.
///
/// To stop as soon as the answer is clear, the interval is tested after every round. Each test is another
/// chance of a false alarm, so testing each time at the full error rate would in the end always raise one.
/// The rate is divided among the tests instead (alpha spending). With `fewest` = 4:
///
///   the test after round n, from 4 on     1/2 * 3 / (n (n - 1))   that is 1/8, 3/40, 1/20, ...
///   the last test, when time has run out  1/2
///
/// The shares of the early tests add up to 1/2 however many there are, so the chance that any interval misses
/// the truth stays within the whole rate. Early intervals are thus wide, and only a clear case stops early.
class Rounds {
 public:
  /// `error_rate` is spent over all tests together.
  Rounds(double threshold, double error_rate) : threshold_(threshold), error_rate_(error_rate) {}

  /// Takes one round's turns, whose times are positive, as one observation.
  void add(std::span<const TurnPair> turns);

  std::size_t size() const { return log_ratios_.size(); }
  /// Whether the last test settled the verdict. If so, add no more.
  bool settled() const;
  /// The result, once settled or out of time.
  Ratio ratio() const;
  /// Each side's typical time.
  TurnPair times() const;

  /// No verdict is settled with fewer rounds.
  static constexpr std::size_t fewest = 4;

 private:
  Ratio early_ratio() const;

  double threshold_, error_rate_;
  std::vector<double> log_ratios_, a_times_;
};

}  // namespace opbench::stats
