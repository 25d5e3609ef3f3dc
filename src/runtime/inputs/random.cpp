#include "runtime/inputs/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace opbench::inputs {

std::int64_t Random::between(std::int64_t low, std::int64_t high) {
  const auto span = static_cast<__uint128_t>(static_cast<std::uint64_t>(high) - low) + 1;
  return static_cast<std::int64_t>(low + static_cast<std::uint64_t>((span * next()) >> 64));
}

// The Box-Muller transform.
double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - unit()));
  return radius * std::cos(2 * std::numbers::pi * unit());
}

// Rejection under the curve that is 1 up to x = 1 and x^-exponent after it. It needs no table, so a
// billion rows cost no more than ten.
std::int64_t Random::zipf(std::int64_t count, double exponent) {
  const double power = 1 - exponent;
  const double log_count = std::log(static_cast<double>(count));
  const double tail_area = power == 0 ? log_count : std::expm1(power * log_count) / power;
  for (;;) {
    const double area = unit() * (1 + tail_area) - 1;
    if (area < 0) return 0;
    const double x = std::exp(power == 0 ? area : std::log1p(power * area) / power);
    const auto value = std::min(static_cast<std::int64_t>(x), count - 1);
    if (unit() < std::pow(x / static_cast<double>(value + 1), exponent)) return value;
  }
}

std::vector<std::int64_t> Random::sorted(std::int64_t count, std::int64_t high) {
  std::vector<std::int64_t> values(count);
  for (auto& value : values) value = between(0, high);
  std::sort(values.begin(), values.end());
  return values;
}

}  // namespace opbench::inputs
