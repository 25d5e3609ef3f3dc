#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace opbench::numerics {

/// How numbers lie in memory. A complex element is two numbers, the real part first.
struct NumberFormat {
  std::string_view name;  ///< PyTorch's own.
  std::size_t width;      ///< Bytes in one number.
  std::size_t parts;      ///< Numbers in one element.
  double epsilon;         ///< The gap between 1 and the next number. Zero for integers.
  double smallest;        ///< The least positive number. Zero for integers.
  double largest;         ///< The greatest finite number.
  void (*decode)(const std::byte* from, std::span<double> to);

  std::size_t element_size() const { return width * parts; }
};

/// Null for a dtype that cannot be read as numbers.
const NumberFormat* find_format(std::string_view name);

/// The one that rounds more.
NumberFormat coarser(const NumberFormat& a, const NumberFormat& b);

}  // namespace opbench::numerics
