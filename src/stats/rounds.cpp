#include "stats/rounds.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "stats/student.h"

namespace opbench::stats {
namespace {

/// The part of the error rate that is kept for the test when time runs out.
constexpr double last_test_share = 0.8;

/// Each trimmed value costs a degree of freedom, so this many observations are never trimmed. Of the rest, an
/// eighth goes from each end, which gave the narrowest intervals on recorded rounds.
constexpr std::size_t untrimmed = 4, rounds_for_a_trim = 8;

std::size_t kept_of(std::size_t count) {
  return count < untrimmed ? count : count - 2 * ((count - untrimmed) / rounds_for_a_trim);
}

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Sorts `values`, and gives those that trimming keeps.
std::span<const double> sort_and_trim(std::vector<double>& values) {
  std::ranges::sort(values);
  const std::size_t kept = kept_of(values.size());
  return std::span(values).subspan((values.size() - kept) / 2, kept);
}

/// The mean of about that `share` of the values, from the middle of their order.
double mean_of_middle(std::span<const double> all, double share) {
  std::vector<double> values(all.begin(), all.end());
  std::ranges::sort(values);
  const auto beyond = static_cast<std::size_t>(static_cast<double>(values.size() + 1) * (1 - share) / 2);
  const std::size_t cut = std::min(beyond, (values.size() - 1) / 2);
  return mean_of(std::span(values).subspan(cut, values.size() - 2 * cut));
}

}  // namespace

void Rounds::add(std::span<const TurnPair> turns, Leader leader) {
  std::vector<double> logs, a_logs;
  for (const TurnPair& turn : turns) {
    logs.push_back(std::log(turn.b / turn.a));
    a_logs.push_back(std::log(turn.a));
  }
  // A timer's tick interrupts one call of 0.1 ms in ten, and spoils every pair that has it, so little more
  // than the median is safe. The median itself would stick to the steps of a coarse clock.
  constexpr double middle = 0.2;
  log_ratios_.push_back(mean_of_middle(logs, middle));
  log_a_times_.push_back(mean_of_middle(a_logs, middle));
  leaders_.push_back(leader);
  estimate_ = estimate();
  if (size() >= tested_at_ + std::max<std::size_t>(tested_at_ / 4, 1))
    tested_before_ = std::exchange(tested_at_, size());
}

bool Rounds::knows_cost_of_leading() const {
  constexpr std::ptrdiff_t enough = 4;
  return std::min(std::ranges::count(leaders_, Leader::a), std::ranges::count(leaders_, Leader::b)) >= enough;
}

std::vector<double> Rounds::without_cost_of_leading() const {
  std::vector<double> logs = log_ratios_, led_by_a, led_by_b;
  if (!knows_cost_of_leading()) return logs;
  for (std::size_t round = 0; round < size(); ++round)
    (leaders_[round] == Leader::a ? led_by_a : led_by_b).push_back(logs[round]);
  const double cost = (mean_of_middle(led_by_b, 0.5) - mean_of_middle(led_by_a, 0.5)) / 2;
  for (std::size_t round = 0; round < size(); ++round)
    logs[round] += leaders_[round] == Leader::a ? cost : -cost;
  return logs;
}

std::size_t Rounds::freedom_of(std::size_t rounds) const {
  return kept_of(rounds) - (knows_cost_of_leading() ? 2 : 1);
}

// With Tukey and McLaughlin's own degrees of freedom, an interval on 10 to 30 normal values misses up to half
// as often again as it should. One less for each pair of trimmed values makes up for that.
double Rounds::bound_of(std::size_t rounds, double error_rate) const {
  constexpr std::size_t as_good_as_normal = 200;
  const std::size_t freedom = freedom_of(rounds) - (rounds - kept_of(rounds)) / 2;
  return student_bound(error_rate, std::min(freedom, as_good_as_normal));
}

// The trimmed mean, with Tukey and McLaughlin's error. Now and then a process is far slower than its fellows,
// and one such round would widen a plain t interval for good.
Rounds::Estimate Rounds::estimate() const {
  std::vector<double> logs = without_cost_of_leading();
  const std::size_t kept = kept_of(size()), freedom = freedom_of(size());
  if (freedom == 0) return {.mean = logs.front()};
  const std::span<const double> middle = sort_and_trim(logs);
  const double centre = mean_of(middle), least = middle.front(), most = middle.back();
  for (double& value : logs) value = std::clamp(value, least, most);
  const double mean = mean_of(logs);
  double squares = 0;
  for (const double value : logs) squares += (value - mean) * (value - mean);
  return {.mean = centre, .error = std::sqrt(squares / static_cast<double>(kept * freedom))};
}

Ratio Rounds::ratio_at(double share_of_error_rate, std::size_t changes) const {
  const double mean = estimate_.mean;
  if (size() < 2) return {.value = std::exp(mean), .high = std::numeric_limits<double>::infinity()};
  const auto interval = [&](double error_rate) -> Ratio {
    const double arm = bound_of(size(), error_rate * share_of_error_rate) * estimate_.error;
    return {.value = std::exp(mean), .low = std::exp(mean - arm), .high = std::exp(mean + arm)};
  };
  const Ratio alone = interval(error_rate_for(1));
  return judge(alone, threshold_) == Verdict::same ? alone : interval(error_rate_for(comparisons_, changes));
}

Ratio Rounds::early_ratio() const {
  const auto left_after = [](std::size_t rounds) {
    return static_cast<double>(fewest - 1) / static_cast<double>(rounds);
  };
  const double share = left_after(tested_before_) - left_after(tested_at_);
  return ratio_at((1 - last_test_share) * share, 1);
}

void Rounds::judge_together(std::span<Rounds* const> all) {
  for (const Verdict change : {Verdict::slower, Verdict::faster}) {
    std::vector<Rounds*> leaning(all.begin(), all.end());
    std::erase_if(
        leaning, [&](const Rounds* one) { return (one->estimate_.mean > 0) != (change == Verdict::slower); });
    // Each count gives a stricter rate, and so the same count or a smaller one.
    for (std::size_t supposed = leaning.size();;) {
      std::size_t found = 0;
      for (Rounds* one : leaning) {
        one->like_changes_ = supposed;
        found += one->verdict() == change ? 1 : 0;
      }
      if (found >= std::exchange(supposed, found)) break;
    }
  }
}

bool Rounds::settled() const {
  return size() >= fewest && size() == tested_at_ && is_settled(early_ratio(), threshold_);
}

Ratio Rounds::ratio() const { return settled() ? early_ratio() : ratio_at(last_test_share, like_changes_); }

// A's time is averaged as the ratio is. With its median, A's scatter could give B a time that B never took.
TurnPair Rounds::times() const {
  std::vector<double> logs = log_a_times_;
  const double a = std::exp(mean_of(sort_and_trim(logs)));
  return {.a = a, .b = a * ratio().value};
}

std::optional<double> Rounds::rounds_to_close() const {
  constexpr double farthest_guess = 100;  // Times the rounds so far.
  if (size() < fewest || verdict() != Verdict::inconclusive) return std::nullopt;
  const double change = std::abs(estimate_.mean), limit = std::log1p(threshold_);
  const double wanted_arm = change > limit ? change : limit - change;
  const double wanted_rate = change > limit ? error_rate_for(comparisons_, like_changes_) : error_rate_for(1);
  // An arm goes with Student's t over the root of the rounds.
  const auto arm_after = [&](std::size_t rounds) {
    return bound_of(rounds, wanted_rate * last_test_share) * estimate_.error * std::sqrt(size()) /
           std::sqrt(rounds);
  };
  for (std::size_t rounds = size() + 1;
       static_cast<double>(rounds) <= farthest_guess * static_cast<double>(size());
       rounds += rounds / 8 + 1) {
    if (arm_after(rounds) < wanted_arm) return static_cast<double>(rounds - size());
  }
  return std::nullopt;
}

}  // namespace opbench::stats
