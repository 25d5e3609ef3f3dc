#include "trend/changes.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>

#include "stats/summary.h"

namespace opbench::trend {
namespace {

/// With fewer cases, a step in all of them is still told of each.
constexpr std::size_t fewest_to_share = 3;
/// The median of fewer cases is so noisy that taking it out would do more harm than good.
constexpr std::size_t fewest_for_jitter = 8;
constexpr double share_that_must_agree = 0.85;
/// The runs on each side of a shared step by which a case is said to have taken it.
constexpr std::size_t runs_consulted = 5;

struct TypicalCase {
  Series series;
  std::vector<std::size_t> case_counts;  ///< For each point.
};

TypicalCase typical_case(const std::vector<Series>& cases) {
  std::map<std::size_t, std::vector<std::pair<std::size_t, double>>> by_run;
  for (std::size_t c = 0; c < cases.size(); ++c)
    for (const Point& point : cases[c]) by_run[point.run].emplace_back(c, point.value);
  // Cases come and go, so each one's usual time is learnt from the runs so far, less what those runs shared.
  std::vector<double> sums(cases.size()), counts(cases.size());
  TypicalCase typical;
  const auto offset_of = [&](const auto& values) {
    std::vector<double> offsets;
    for (const auto& [c, value] : values)
      if (counts[c] > 0) offsets.push_back(value - sums[c] / counts[c]);
    return offsets.empty() ? 0 : stats::median(offsets);
  };
  for (const auto& [run, values] : by_run) {
    const double offset = offset_of(values);
    for (const auto& [c, value] : values) {
      sums[c] += value - offset;
      ++counts[c];
    }
  }
  for (const auto& [run, values] : by_run) {
    if (values.size() < fewest_to_share) continue;
    typical.series.push_back({run, offset_of(values)});
    typical.case_counts.push_back(values.size());
  }
  return typical;
}

/// How far a case moved at `run`, by the runs next to it in [begin, end). Nothing if it has none on one side.
std::optional<double> move_at(const Series& series, std::size_t begin, std::size_t run, std::size_t end) {
  std::vector<double> before, after;
  for (const Point& point : series) {
    if (point.run >= begin && point.run < run) before.insert(before.begin(), point.value);
    if (point.run >= run && point.run < end) after.push_back(point.value);
  }
  if (before.empty() || after.empty()) return std::nullopt;
  for (auto* side : {&before, &after}) side->resize(std::min(side->size(), runs_consulted));
  return stats::median(after) - stats::median(before);
}

/// A case agrees if it moved at least half as far, give or take its own noise.
bool is_shared(const Fit& typical, std::size_t index, const std::vector<Series>& cases,
               const std::vector<double>& noises) {
  constexpr double error_of_a_move =
      0.75;  // Of the difference of two medians of five runs, for a noise of 1.
  const Step& step = typical.steps[index];
  const std::size_t begin = index > 0 ? typical.steps[index - 1].run : 0;
  const std::size_t end = index + 1 < typical.steps.size() ? typical.steps[index + 1].run : SIZE_MAX;
  std::vector<double> shares;
  double agreeing = 0;
  for (std::size_t c = 0; c < cases.size(); ++c) {
    const auto moved = move_at(cases[c], begin, step.run, end);
    if (!moved) continue;
    shares.push_back(*moved / step.size);
    agreeing += shares.back() >= 0.5 - error_of_a_move * noises[c] / std::abs(step.size);
  }
  return shares.size() >= fewest_to_share && stats::median(shares) >= 0.5 &&
         agreeing >= share_that_must_agree * static_cast<double>(shares.size());
}

/// Noise may put a case's own step a run or two from where it happened.
bool coincide(const Step& a, const Step& b) {
  return std::max(a.run, b.run) - std::min(a.run, b.run) < shortest_stretch;
}

Changes::OfCase changes_of(const Series& series, const Fit& shared,
                           const std::map<std::size_t, double>& jitter, double least) {
  Series rest = series;
  for (Point& point : rest)
    point.value -= shared.level_at(point.run) + (jitter.contains(point.run) ? jitter.at(point.run) : 0);
  const Fit own = fit_steps(rest);
  Changes::OfCase found;
  for (const Point& point : series)
    found.levels.push_back(own.level_at(point.run) + shared.level_at(point.run));

  std::map<std::size_t, double> net;  // What its time really did, by run.
  for (const Step& shift : shared.steps)
    if (!series.empty() && series.front().run < shift.run && shift.run <= series.back().run)
      net[shift.run] = shift.size;
  for (const Step& step : own.steps) {
    if (std::abs(step.size) < least) continue;
    const auto shift =
        std::ranges::find_if(shared.steps, [&](const Step& each) { return coincide(each, step); });
    const double moved = net[shift != shared.steps.end() ? shift->run : step.run] += step.size;
    // A case that stayed where it was while the others moved has not changed.
    if (shift == shared.steps.end() || std::abs(moved) >= std::max(least, 2 * step.arm)) {
      found.own.push_back(step);
    } else {
      net.erase(shift->run);
    }
  }
  found.ends_slower = !net.empty() && net.rbegin()->second > 0;
  return found;
}

/// What is shared is judged from `witnesses`, which are the cases less any steps known to be their own.
Changes changes_by(const std::vector<Series>& witnesses, const std::vector<Series>& cases, double least) {
  const TypicalCase typical = typical_case(witnesses);
  const Fit typical_fit = fit_steps(typical.series);
  std::map<std::size_t, double> jitter;
  for (std::size_t i = 0; i < typical.series.size(); ++i) {
    const auto& [run, value] = typical.series[i];
    if (typical.case_counts[i] >= fewest_for_jitter) jitter[run] = value - typical_fit.level_at(run);
  }

  Fit shared;
  if (!typical_fit.steps.empty()) {
    std::vector<double> noises;
    noises.reserve(cases.size());
    for (const Series& series : witnesses) noises.push_back(fit_steps(series).noise);
    for (std::size_t i = 0; i < typical_fit.steps.size(); ++i)
      if (std::abs(typical_fit.steps[i].size) >= least && is_shared(typical_fit, i, witnesses, noises))
        shared.steps.push_back(typical_fit.steps[i]);
  }
  Changes found{.shared = shared.steps};
  for (const Series& series : cases) found.cases.push_back(changes_of(series, shared, jitter, least));
  return found;
}

}  // namespace

Changes find_changes(const std::vector<Series>& cases, double threshold) {
  const double least = std::log1p(threshold);
  // Many steps in one direction pull the median along, so it is taken again without those found at first.
  const Changes at_first = changes_by(cases, cases, least);
  std::vector<Series> witnesses = cases;
  for (std::size_t c = 0; c < cases.size(); ++c) {
    const Fit own{.steps = at_first.cases[c].own};
    for (Point& point : witnesses[c]) point.value -= own.level_at(point.run);
  }
  return changes_by(witnesses, cases, least);
}

}  // namespace opbench::trend
