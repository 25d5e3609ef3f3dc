#include "runtime/timing/sample_warnings.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <optional>

#include "stats/summary.h"
#include "text/strings.h"

namespace opbench::timing {
namespace {

using stats::summarize;
using stats::Summary;
using MaybeWarning = std::optional<protocol::Warning>;

/// The share of the median from which noise is worth a warning. Less would change no decision: separate runs
/// of the same code differ by as much, and each row shows its interval anyway.
constexpr double notable_noise = 0.1;

MaybeWarning drift(std::span<const double> samples) {
  const std::size_t third = samples.size() / 3;
  if (third < 6) return {};
  const Summary first = summarize(samples.first(third)), last = summarize(samples.last(third));
  const bool apart =
      last.low > (1 + notable_noise) * first.high || first.low > (1 + notable_noise) * last.high;
  if (!apart || first.median <= 0) return {};
  const double change = last.median / first.median - 1;
  const auto seen = "the last third of the samples is " + percent(std::abs(change));
  if (change > 0) return {{"drift", seen + " slower than the first"}};
  return {{"drift", seen + " faster than the first", "warm up for longer with --warmup, or use --repeat"}};
}

/// Tukey's outer fence, but at least half again the median: a tight series has harmless outliers. The
/// median hides them, so they matter where a program that makes many calls would notice them in its total.
MaybeWarning outliers(std::span<const double> samples, const Summary& summary) {
  const double fence = summary.median + std::max(3.5 * summary.iqr, 0.5 * summary.median);
  const auto beyond = std::ranges::count_if(samples, [&](double sample) { return sample > fence; });
  const double share = static_cast<double>(beyond) / static_cast<double>(samples.size());
  if (beyond < 2 || share < 0.05 || summary.mean <= (1 + notable_noise) * summary.median) return {};
  return {{"outliers", percent(share) + " of the samples took over " + text::duration(Milliseconds(fence))}};
}

MaybeWarning busy(const Conditions& conditions) {
  if (conditions.preempted_share < 0.05) return {};
  const std::string waited = "waited for a CPU " + percent(conditions.preempted_share) + " of the time";
  // A median ignores the samples in which one thread was interrupted. Threads that meet at a barrier can lose
  // a whole time slice in every call.
  constexpr double stalls_threads = 0.2;
  if (conditions.threads == 1 || conditions.preempted_share < stalls_threads)
    return {{"busy machine", "the worker " + waited}};
  return {{"oversubscribed",
           text::concat("its ", conditions.threads, " threads ", waited,
                        ", which can make a call many times slower"),
           "stop other work, or use one thread"}};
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
  if (summary.margin() <= notable_noise) return {};
  return {{"imprecise", "sampling ended with the median known only to within " + percent(summary.margin())}};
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
