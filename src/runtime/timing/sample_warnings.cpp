#include "runtime/timing/sample_warnings.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <optional>

#include "stats/stopping.h"
#include "stats/summary.h"
#include "text/strings.h"

namespace opbench::timing {
namespace {

using stats::summarize;
using stats::Summary;
using MaybeWarning = std::optional<protocol::Warning>;

MaybeWarning drift(std::span<const double> samples) {
  const std::size_t third = samples.size() / 3;
  if (third < 6) return {};
  const Summary first = summarize(samples.first(third)), last = summarize(samples.last(third));
  const bool apart = last.low > first.high || last.high < first.low;
  if (!apart || first.median <= 0) return {};
  const double change = last.median / first.median - 1;
  if (std::abs(change) < 0.05) return {};
  const auto seen = "the last third of the samples is " + percent(std::abs(change));
  if (change > 0) return {{"drift", seen + " slower than the first"}};
  return {{"drift", seen + " faster than the first", "warm up for longer with -w, or use --repeat"}};
}

/// Tukey's outer fence, but at least half again the median: a tight series has harmless outliers.
MaybeWarning outliers(std::span<const double> samples, const Summary& summary) {
  const double fence = summary.median + std::max(3.5 * summary.iqr, 0.5 * summary.median);
  const auto beyond = std::ranges::count_if(samples, [&](double sample) { return sample > fence; });
  const double share = static_cast<double>(beyond) / static_cast<double>(samples.size());
  if (beyond < 2 || share < 0.05) return {};
  return {{"outliers", percent(share) + " of the samples took over " + text::duration(Milliseconds(fence))}};
}

MaybeWarning busy(const Conditions& conditions) {
  if (conditions.preempted_share < 0.05) return {};
  return {{"busy machine",
           "the worker waited for a CPU " + percent(conditions.preempted_share) + " of the time"}};
}

MaybeWarning coarse_clock(const Summary& summary, const Conditions& conditions) {
  const Milliseconds timed(summary.median * conditions.calls_per_sample);
  if (timed >= 20 * conditions.clock_resolution) return {};
  return {{"clock resolution", "a sample takes " + text::duration(timed) + " and the clock resolves " +
                                   text::duration(conditions.clock_resolution)}};
}

MaybeWarning imprecise(const Summary& summary, const Conditions& conditions) {
  if (!conditions.adaptive) return {};
  // The range of five samples misses the median once in 16 times.
  if (summary.count < 6)
    return {
        {"few samples", text::concat("time ran out after ", summary.count, ", too few for a 95% interval")}};
  if (summary.margin() <= stats::wanted_margin) return {};
  return {{"imprecise", "time ran out with the median known to " + percent(summary.margin())}};
}

}  // namespace

std::string percent(double share) {
  return text::concat(std::fixed, std::setprecision(share < 0.0995 ? 1 : 0), 100 * share, '%');
}

std::vector<protocol::Warning> sample_warnings(std::span<const double> samples,
                                               const Conditions& conditions) {
  if (samples.empty()) return {};
  const Summary summary = summarize(samples);
  std::vector<protocol::Warning> found;
  for (const MaybeWarning& warning : {drift(samples), outliers(samples, summary), busy(conditions),
                                      coarse_clock(summary, conditions), imprecise(summary, conditions)}) {
    if (warning) found.push_back(*warning);
  }
  return found;
}

}  // namespace opbench::timing
