#include "stats/rounds.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "stats/student.h"
#include "stats/summary.h"

namespace opbench::stats {
namespace {

/// The part of the error rate that is kept for the test when time runs out.
constexpr double last_test_share = 0.5;

/// Each trimmed value costs a degree of freedom, so this many observations are never trimmed. Of the rest, a
/// quarter goes from each end.
constexpr std::size_t untrimmed = 4;

/// The trimmed mean with Tukey and McLaughlin's interval. Now and then a process is far slower than its
/// fellows, and one such round would widen a plain t interval for good.
Ratio trimmed_ratio(std::vector<double> logs, double error_rate) {
  const std::size_t count = logs.size();
  if (count < 2) {
    return {.value = count == 1 ? std::exp(logs[0]) : 1, .high = std::numeric_limits<double>::infinity()};
  }
  const std::size_t cut = count < untrimmed ? 0 : (count - untrimmed) / 4, kept = count - 2 * cut;
  std::ranges::sort(logs);
  const std::span<const double> middle = std::span(logs).subspan(cut, kept);
  const double centre = std::accumulate(middle.begin(), middle.end(), 0.0) / static_cast<double>(kept);

  const double least = middle.front(), most = middle.back();
  for (double& value : logs) value = std::clamp(value, least, most);
  const double mean = std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(count);
  double squares = 0;
  for (const double value : logs) squares += (value - mean) * (value - mean);
  const double arm =
      student_bound(error_rate, kept - 1) * std::sqrt(squares / static_cast<double>(kept * (kept - 1)));
  return {.value = std::exp(centre), .low = std::exp(centre - arm), .high = std::exp(centre + arm)};
}

}  // namespace

void Rounds::add(std::span<const TurnPair> turns) {
  std::vector<double> logs, a_times;
  for (const TurnPair& turn : turns) {
    logs.push_back(std::log(turn.b / turn.a));
    a_times.push_back(turn.a);
  }
  log_ratios_.push_back(median(logs));
  a_times_.push_back(median(a_times));
}

Ratio Rounds::early_ratio() const {
  const double share = static_cast<double>(fewest - 1) / static_cast<double>(size() * (size() - 1));
  return trimmed_ratio(log_ratios_, error_rate_ * (1 - last_test_share) * share);
}

bool Rounds::settled() const { return size() >= fewest && is_settled(early_ratio(), threshold_); }

Ratio Rounds::ratio() const {
  return settled() ? early_ratio() : trimmed_ratio(log_ratios_, error_rate_ * last_test_share);
}

TurnPair Rounds::times() const {
  const double a = median(a_times_);
  return {.a = a, .b = a * ratio().value};
}

}  // namespace opbench::stats
