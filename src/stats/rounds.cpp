#include "stats/rounds.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "stats/student.h"
#include "stats/summary.h"

namespace opbench::stats {
namespace {

/// The part of the error rate that is kept for the test when time runs out.
constexpr double last_test_share = 0.5;

/// Each trimmed value costs a degree of freedom, so this many observations are never trimmed. Of the rest, a
/// sixth goes from each end, which gave the narrowest intervals on recorded rounds.
constexpr std::size_t untrimmed = 4, rounds_for_a_trim = 6;

std::size_t kept_of(std::size_t count) {
  return count < untrimmed ? count : count - 2 * ((count - untrimmed) / rounds_for_a_trim);
}

/// The trimmed mean with Tukey and McLaughlin's interval. Now and then a process is far slower than its
/// fellows, and one such round would widen a plain t interval for good.
Ratio trimmed_ratio(std::vector<double> logs, double error_rate) {
  const std::size_t count = logs.size();
  if (count < 2) {
    return {.value = count == 1 ? std::exp(logs[0]) : 1, .high = std::numeric_limits<double>::infinity()};
  }
  const std::size_t kept = kept_of(count), cut = (count - kept) / 2;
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

/// From the median absolute deviation, scaled to agree with the variance of normal values.
double robust_variance(std::vector<double> values) {
  constexpr double deviations_in_sigma = 1.4826;
  const double centre = median(values);
  for (double& value : values) value = std::abs(value - centre);
  return std::pow(deviations_in_sigma * median(values), 2);
}

/// Nearly as precise as the mean where turns scatter evenly, and as deaf as the median to interrupted ones.
double interquartile_mean(std::span<const double> all) {
  std::vector<double> values(all.begin(), all.end());
  std::ranges::sort(values);
  const auto cut = (std::ssize(values) + 1) / 4;
  return std::accumulate(values.begin() + cut, values.end() - cut, 0.0) /
         static_cast<double>(std::ssize(values) - 2 * cut);
}

}  // namespace

void Rounds::add(std::span<const TurnPair> turns) {
  std::vector<double> logs, a_times;
  for (const TurnPair& turn : turns) {
    logs.push_back(std::log(turn.b / turn.a));
    a_times.push_back(turn.a);
  }
  log_ratios_.push_back(interquartile_mean(logs));
  a_times_.push_back(median(a_times));
  // The mean of two independent halves varies as much as half their difference does.
  if (const std::span all(logs); all.size() >= 2) {
    const std::size_t half = all.size() / 2;
    half_gaps_.push_back((interquartile_mean(all.first(half)) - interquartile_mean(all.subspan(half))) / 2);
  }
  if (size() >= tested_at_ + std::max<std::size_t>(tested_at_ / 4, 1))
    tested_before_ = std::exchange(tested_at_, size());
}

Ratio Rounds::ratio_at(double share_of_error_rate) const {
  const Ratio alone = trimmed_ratio(log_ratios_, error_rate_for(1) * share_of_error_rate);
  if (judge(alone, threshold_) == Verdict::same) return alone;
  return trimmed_ratio(log_ratios_, error_rate_ * share_of_error_rate);
}

Ratio Rounds::early_ratio() const {
  const auto left_after = [](std::size_t rounds) {
    return static_cast<double>(fewest - 1) / static_cast<double>(rounds);
  };
  const double share = left_after(tested_before_) - left_after(tested_at_);
  return ratio_at((1 - last_test_share) * share);
}

bool Rounds::settled() const {
  return size() >= fewest && size() == tested_at_ && is_settled(early_ratio(), threshold_);
}

Ratio Rounds::ratio() const { return settled() ? early_ratio() : ratio_at(last_test_share); }

TurnPair Rounds::times() const {
  const double a = median(a_times_);
  return {.a = a, .b = a * ratio().value};
}

double Rounds::scatter_of_turns() const {
  // Both variances are rough, and their difference more so.
  constexpr double most = 8;
  if (half_gaps_.size() < fewest) return 1;
  const double of_turns = robust_variance(half_gaps_), of_the_rest = robust_variance(log_ratios_) - of_turns;
  return of_turns >= most * of_the_rest ? most : of_turns / of_the_rest;
}

std::optional<double> Rounds::rounds_to_close() const {
  constexpr double farthest_guess = 100;          // Times the rounds so far.
  constexpr std::size_t as_good_as_normal = 200;  // Degrees of freedom.
  if (size() < fewest || verdict() != Verdict::inconclusive) return std::nullopt;
  const Ratio now = ratio();
  const double change = std::abs(std::log(now.value)), limit = std::log1p(threshold_);
  const double wanted_arm = change > limit ? change : limit - change;
  const double wanted_rate = change > limit ? error_rate_ : error_rate_for(1);
  // An arm goes with Student's t over the root of the rounds.
  const auto relative_arm = [&](std::size_t rounds, double error_rate) {
    return student_bound(error_rate * last_test_share, std::min(kept_of(rounds) - 1, as_good_as_normal)) /
           std::sqrt(rounds);
  };
  const double scale = std::log(now.high / now.value) / relative_arm(size(), error_rate_);
  for (std::size_t rounds = size() + 1;
       static_cast<double>(rounds) <= farthest_guess * static_cast<double>(size());
       rounds += rounds / 8 + 1) {
    if (scale * relative_arm(rounds, wanted_rate) < wanted_arm) return static_cast<double>(rounds - size());
  }
  return std::nullopt;
}

}  // namespace opbench::stats
