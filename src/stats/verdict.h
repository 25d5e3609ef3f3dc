#pragma once

#include <cstddef>
#include <string_view>

namespace opbench::stats {

/// B's time over A's, with an interval. An interval of [0, infinity] says that nothing is known.
struct Ratio {
  double value = 1, low = 0, high = 0;
};

enum class Verdict { faster, slower, same, inconclusive };

std::string_view name_of(Verdict verdict);

/// `threshold` is the change that matters: 0.02 for 2%.
/// `same`: the whole interval is within it. `slower`, `faster`: the ratio is beyond it, and the interval
/// rules out no change.
Verdict judge(const Ratio& ratio, double threshold);

/// Whether the interval lies wholly within the threshold or wholly beyond it, so more data would add nothing.
bool is_settled(const Ratio& ratio, double threshold);

/// How often each of so many intervals may miss the truth: 1%, or less to keep the chance that any does at
/// 5%. Where several `changes` are found, it is the share of false ones among them that is kept at 5%.
double error_rate_for(std::size_t comparisons, std::size_t changes = 1);

}  // namespace opbench::stats
