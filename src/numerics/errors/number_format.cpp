#include "numerics/errors/number_format.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "numerics/errors/vectorized.h"

namespace opbench::numerics {
namespace {

template <typename T>
T load(const std::byte* from, std::size_t index) {
  T value;
  std::memcpy(&value, from + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
OPBENCH_VECTORIZED void decode_native(const std::byte* from, std::span<double> to) {
  double* const out = to.data();
  const std::size_t count = to.size();
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<double>(load<T>(from, i));
}

/// Which bit patterns of a small float are not numbers.
enum class Specials {
  ieee,           ///< The highest exponent holds infinity and NaN.
  all_ones,       ///< "fn": no infinity, and NaN has every bit set.
  negative_zero,  ///< "fnuz": no infinity, and NaN takes the place of -0.
};

struct SmallFloat {
  int exponent_bits, mantissa_bits, bias;
  Specials specials;

  double value(unsigned bits) const {
    const unsigned mantissa_ones = (1U << mantissa_bits) - 1;
    const unsigned exponent_ones = (1U << exponent_bits) - 1;
    const unsigned mantissa = bits & mantissa_ones;
    const unsigned exponent = (bits >> mantissa_bits) & exponent_ones;
    const double sign = (bits >> (mantissa_bits + exponent_bits)) != 0 ? -1 : 1;
    const double nan = std::numeric_limits<double>::quiet_NaN();
    if (specials == Specials::ieee && exponent == exponent_ones) {
      return mantissa == 0 ? sign * std::numeric_limits<double>::infinity() : nan;
    }
    if (specials == Specials::all_ones && exponent == exponent_ones && mantissa == mantissa_ones) return nan;
    if (specials == Specials::negative_zero && sign < 0 && exponent == 0 && mantissa == 0) return nan;
    const unsigned significand = exponent == 0 ? mantissa : mantissa + mantissa_ones + 1;
    return sign * std::ldexp(significand, static_cast<int>(std::max(exponent, 1U)) - bias - mantissa_bits);
  }
};

template <typename Bits, SmallFloat format>
void decode_small(const std::byte* from, std::span<double> to) {
  static const std::vector<float> values = [] {
    std::vector<float> all(std::size_t{1} << (8 * sizeof(Bits)));
    for (std::size_t bits = 0; bits < all.size(); ++bits) all[bits] = static_cast<float>(format.value(bits));
    return all;
  }();
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = values[load<Bits>(from, i)];
}

template <typename T>
constexpr NumberFormat native(std::string_view name, std::size_t parts = 1) {
  using Limits = std::numeric_limits<T>;
  return {name,
          sizeof(T),
          parts,
          Limits::epsilon(),
          Limits::denorm_min(),
          static_cast<double>(Limits::max()),
          decode_native<T>};
}

template <typename Bits, SmallFloat format>
NumberFormat small(std::string_view name, std::size_t parts = 1) {
  const double epsilon = std::ldexp(1, -format.mantissa_bits);
  unsigned highest = (1U << (format.exponent_bits + format.mantissa_bits)) - 1;
  while (!std::isfinite(format.value(highest))) --highest;
  return {
      name, sizeof(Bits), parts, epsilon, format.value(1), format.value(highest), decode_small<Bits, format>};
}

}  // namespace

const NumberFormat* find_format(std::string_view name) {
  constexpr SmallFloat half{5, 10, 15, Specials::ieee};
  static const std::array dtypes{
      native<float>("float32"),
      native<double>("float64"),
      small<std::uint16_t, half>("float16"),
      small<std::uint16_t, SmallFloat{8, 7, 127, Specials::ieee}>("bfloat16"),
      small<std::uint8_t, SmallFloat{5, 2, 15, Specials::ieee}>("float8_e5m2"),
      small<std::uint8_t, SmallFloat{4, 3, 7, Specials::all_ones}>("float8_e4m3fn"),
      small<std::uint8_t, SmallFloat{5, 2, 16, Specials::negative_zero}>("float8_e5m2fnuz"),
      small<std::uint8_t, SmallFloat{4, 3, 8, Specials::negative_zero}>("float8_e4m3fnuz"),
      small<std::uint16_t, half>("complex32", 2),
      native<float>("complex64", 2),
      native<double>("complex128", 2),
      native<std::uint8_t>("bool"),
      native<std::uint8_t>("uint8"),
      native<std::uint16_t>("uint16"),
      native<std::uint32_t>("uint32"),
      native<std::uint64_t>("uint64"),
      native<std::int8_t>("int8"),
      native<std::int16_t>("int16"),
      native<std::int32_t>("int32"),
      native<std::int64_t>("int64"),
  };
  const auto* found = std::ranges::find(dtypes, name, &NumberFormat::name);
  return found == dtypes.end() ? nullptr : found;
}

NumberFormat coarser(const NumberFormat& a, const NumberFormat& b) { return b.epsilon > a.epsilon ? b : a; }

}  // namespace opbench::numerics
