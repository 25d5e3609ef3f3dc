#include "stats/verdict.h"

#include <algorithm>

namespace opbench::stats {

std::string_view name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::faster:
      return "faster";
    case Verdict::slower:
      return "slower";
    case Verdict::same:
      return "same";
    case Verdict::inconclusive:
      break;
  }
  return "inconclusive";
}

// The limits are reciprocal, so that swapping the sides swaps `faster` and `slower` and changes nothing else.
Verdict judge(const Ratio& ratio, double threshold) {
  const double upper = 1 + threshold, lower = 1 / upper;
  if (ratio.low >= lower && ratio.high <= upper) return Verdict::same;
  if (ratio.value > upper && ratio.low > 1) return Verdict::slower;
  if (ratio.value < lower && ratio.high < 1) return Verdict::faster;
  return Verdict::inconclusive;
}

bool is_settled(const Ratio& ratio, double threshold) {
  const double upper = 1 + threshold, lower = 1 / upper;
  return ratio.low > upper || ratio.high < lower || judge(ratio, threshold) == Verdict::same;
}

double error_rate_for(std::size_t comparisons, std::size_t changes) {
  constexpr double each = 0.01, any = 0.05;
  const auto at_least_one = [](std::size_t count) { return std::max(static_cast<double>(count), 1.0); };
  return std::min(each, any * at_least_one(changes) / at_least_one(comparisons));
}

}  // namespace opbench::stats
