#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "stats/verdict.h"

namespace opbench::stats {

/// The two sides' times in turns close together. Whatever slows the machine for longer than that slows both.
struct TurnPair {
  double a = 0, b = 0;
};

/// The side that was the first of a round to start, to make its inputs and to take a turn.
enum class Leader { a, b };

/// The evidence of a live comparison, and the test of it.
///
/// A process keeps its memory layout for life, so the turns of the same workers are not independent. Each
/// round, with its fresh workers, is therefore one observation: the mean of the middle fifth of log(B / A)
/// over its turns. The ratio is the trimmed mean of the observations, with Tukey and McLaughlin's interval.
///
/// Leading a round can cost several percent, as where the sides get unequal shares of a TLB that cannot be
/// flushed. The sides lead in turn, so that cancels in the mean, but it would still count as scatter. Once
/// each has led four rounds, the cost is estimated as half the gap between the two kinds of round, and taken
/// out of them, for one degree of freedom.
///
/// To stop as soon as the answer is clear, the interval is tested between rounds. Each test is another
/// chance of a false alarm, so testing each time at the full error rate would in the end always raise one.
/// The rate is divided among the tests instead (alpha spending). With `fewest` = 4:
///
///   the test after round n, from 4 on     1/5 * 3 / (n (n - 1))   that is 1/20, 3/100, 1/50, ...
///   the last test, when time has run out  4/5
///
/// The shares of the early tests add up to 1/5 however many there are, so the chance that any interval misses
/// the truth stays within the whole rate. Early intervals are thus wide, and only a clear case stops early.
/// One more round adds little to many, so from round 8 on a test waits for a quarter more rounds than the
/// last had, and gets the shares of the tests that were left out.
///
/// Among many comparisons the error rate is lowered, since each of the many unchanged cases could raise a
/// false alarm. A false `same` can come only from a case that did change, however many others there are. So
/// an interval at the rate of a lone comparison is enough for that verdict.
class Rounds {
 public:
  /// It is one of so many `comparisons`.
  Rounds(double threshold, std::size_t comparisons) : threshold_(threshold), comparisons_(comparisons) {}

  /// Takes one round's turns, whose times are positive, as one observation.
  void add(std::span<const TurnPair> turns, Leader leader);

  /// Sets the error rate of each one's last test from what all of them show, by Benjamini and Hochberg's
  /// rule.
  ///
  /// A lone `slower` among m comparisons must hold at a rate of 5% / m, or chance would often give one. But
  /// chance seldom gives many, so k of them need hold only at 5% * k / m, up to the 1% of a lone comparison.
  /// The largest k that has so many is taken. Where nothing changed, the chance of any alarm stays at 5%.
  /// Each direction is counted by itself, so that real speed-ups make a false `slower` no likelier.
  static void judge_together(std::span<Rounds* const> all);

  std::size_t size() const { return log_ratios_.size(); }
  double threshold() const { return threshold_; }
  /// Whether a test after the latest round settled the verdict.
  bool settled() const;
  /// The result, once settled or out of time.
  Ratio ratio() const;
  /// Each side's typical time.
  TurnPair times() const;
  Verdict verdict() const { return judge(ratio(), threshold_); }

  /// About how many more rounds would close an open verdict, if the ratio and the noise stayed as they are.
  /// Nothing if the verdict is closed, or the ratio so near the threshold that there is no telling.
  std::optional<double> rounds_to_close() const;

  /// No verdict is settled with fewer rounds.
  static constexpr std::size_t fewest = 4;

 private:
  /// The mean of log(B / A), with its standard error.
  struct Estimate {
    double mean = 0, error = 0;
  };

  bool knows_cost_of_leading() const;
  std::vector<double> without_cost_of_leading() const;
  std::size_t freedom_of(std::size_t rounds) const;
  /// How many standard errors an interval reaches, after so many rounds.
  double bound_of(std::size_t rounds, double error_rate) const;
  Estimate estimate() const;
  Ratio ratio_at(double share_of_error_rate, std::size_t changes) const;
  Ratio early_ratio() const;

  double threshold_;
  std::size_t comparisons_;
  std::size_t like_changes_ = 1;  ///< How many of the comparisons show a change in the direction of this one.
  std::vector<double> log_ratios_, log_a_times_;
  std::vector<Leader> leaders_;
  Estimate estimate_;
  std::size_t tested_at_ = fewest - 1, tested_before_ = fewest - 1;  ///< The rounds of the last two tests.
};

}  // namespace opbench::stats
