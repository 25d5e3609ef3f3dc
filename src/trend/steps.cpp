#include "trend/steps.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "stats/student.h"
#include "stats/summary.h"

namespace opbench::trend {
namespace {

/// The chance that a flat series is given a step.
constexpr double false_step_rate = 0.002;
/// How many standard deviations from its neighbours make a run a bad one.
constexpr double bad_run_distance = 4;
/// The squared standard deviations that a cut must save to be tested at all.
constexpr double price_of_a_cut = 8;
/// Times that repeat exactly, as a coarse clock's do, are not known to be exact.
constexpr double least_noise = 0.001;

/// The standard deviation, from the differences between neighbours, on which steps and bad runs have little
/// effect.
double rough_noise(const Series& series) {
  constexpr double median_difference = 0.9539;  // Between two independent standard normal values.
  std::vector<double> differences;
  for (std::size_t i = 1; i < series.size(); ++i)
    differences.push_back(std::abs(series[i].value - series[i - 1].value));
  return std::max(stats::median(differences) / median_difference, least_noise);
}

Series without_bad_runs(const Series& series, double noise) {
  constexpr std::size_t reach = shortest_stretch - 1, width = 2 * reach + 1;
  Series kept;
  for (std::size_t i = 0; i < series.size(); ++i) {
    const std::size_t first = std::min(i - std::min(i, reach), series.size() - width);
    std::vector<double> window(width);
    for (std::size_t k = 0; k < width; ++k) window[k] = series[first + k].value;
    if (std::abs(series[i].value - stats::median(window)) <= bad_run_distance * noise)
      kept.push_back(series[i]);
  }
  return kept;
}

/// A series and where it is cut. Running sums give the mean and the squared error of any stretch at once.
class Partition {
 public:
  explicit Partition(Series series) : series_(std::move(series)), cuts_{0, series_.size()} {
    for (const Point& point : series_) {
      const double offset = point.value - series_.front().value;
      sums_.push_back(sums_.back() + offset);
      squares_.push_back(squares_.back() + offset * offset);
    }
  }

  void cut_optimally(double price) {
    const std::size_t count = series_.size();
    if (count < 2 * shortest_stretch) return;
    // The least cost of the first `end` points, and where their last stretch then begins.
    std::vector<double> cost(count + 1, std::numeric_limits<double>::infinity());
    std::vector<std::size_t> last_cut(count + 1);
    cost[0] = 0;
    for (std::size_t end = shortest_stretch; end <= count; ++end) {
      for (std::size_t begin = 0; begin + shortest_stretch <= end; ++begin) {
        const double total = cost[begin] + error(begin, end) + price;
        if (total < cost[end]) std::tie(cost[end], last_cut[end]) = std::pair(total, begin);
      }
    }
    for (cuts_ = {count}; cuts_.front() > 0;) cuts_.insert(cuts_.begin(), last_cut[cuts_.front()]);
  }

  void drop_weak_cuts() {
    while (cuts_.size() > 2) {
      std::size_t weakest = 1;
      for (std::size_t cut = 2; cut + 1 < cuts_.size(); ++cut)
        if (strength(cut) < strength(weakest)) weakest = cut;
      const auto places = static_cast<double>(series_.size() + 1 - 2 * shortest_stretch);
      if (strength(weakest) >= stats::student_bound(false_step_rate / places, freedom()) * noise()) return;
      cuts_.erase(cuts_.begin() + static_cast<std::ptrdiff_t>(weakest));
      for (const std::size_t neighbour : {weakest - 1, weakest}) move_to_best_place(neighbour);
    }
  }

  Fit fit() const {
    Fit found{.first_level = series_.front().value + mean(0, cuts_[1]), .noise = noise()};
    for (std::size_t cut = 1; cut + 1 < cuts_.size(); ++cut) {
      const double arm = stats::student_bound(0.05, freedom()) * found.noise * spread(cut);
      found.steps.push_back({.run = series_[cuts_[cut]].run, .size = size(cut), .arm = arm});
    }
    return found;
  }

 private:
  double mean(std::size_t begin, std::size_t end) const {
    return (sums_[end] - sums_[begin]) / static_cast<double>(end - begin);
  }
  double error(std::size_t begin, std::size_t end) const {
    return squares_[end] - squares_[begin] - mean(begin, end) * (sums_[end] - sums_[begin]);
  }

  std::size_t freedom() const { return std::max<std::size_t>(series_.size() + 1 - cuts_.size(), 1); }
  double noise() const {
    double total = 0;
    for (std::size_t cut = 1; cut < cuts_.size(); ++cut) total += error(cuts_[cut - 1], cuts_[cut]);
    return std::sqrt(std::max(total / static_cast<double>(freedom()), least_noise * least_noise));
  }

  double size(std::size_t cut) const {
    return mean(cuts_[cut], cuts_[cut + 1]) - mean(cuts_[cut - 1], cuts_[cut]);
  }
  /// The standard error of a cut's size, for a noise of 1.
  double spread(std::size_t cut) const {
    return std::sqrt(1 / static_cast<double>(cuts_[cut] - cuts_[cut - 1]) +
                     1 / static_cast<double>(cuts_[cut + 1] - cuts_[cut]));
  }
  double strength(std::size_t cut) const { return std::abs(size(cut)) / spread(cut); }

  void move_to_best_place(std::size_t cut) {
    if (cut == 0 || cut + 1 == cuts_.size()) return;
    const std::size_t begin = cuts_[cut - 1], end = cuts_[cut + 1];
    const auto error_at = [&](std::size_t place) { return error(begin, place) + error(place, end); };
    for (std::size_t place = begin + shortest_stretch; place + shortest_stretch <= end; ++place)
      if (error_at(place) < error_at(cuts_[cut])) cuts_[cut] = place;
  }

  Series series_;
  std::vector<std::size_t> cuts_;  ///< Where each stretch begins, and then the end.
  std::vector<double> sums_{0}, squares_{0};
};

}  // namespace

double Fit::level_at(std::size_t run) const {
  double level = first_level;
  for (const Step& step : steps) level += step.run <= run ? step.size : 0;
  return level;
}

Fit fit_steps(const Series& series) {
  if (series.empty()) return {};
  if (series.size() < 2 * shortest_stretch) return Partition(series).fit();
  const double noise = rough_noise(series);
  Series kept = without_bad_runs(series, noise);
  if (kept.empty()) return Partition(series).fit();
  Partition partition(std::move(kept));
  partition.cut_optimally(price_of_a_cut * noise * noise);
  partition.drop_weak_cuts();
  return partition.fit();
}

}  // namespace opbench::trend
