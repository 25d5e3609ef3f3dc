#pragma once

#include <string_view>
#include <vector>

#include "numerics/errors/errors.h"

namespace opbench::numerics {

template <typename T>
Errors compared(const std::vector<T>& reference, const std::vector<T>& actual, std::string_view dtype) {
  ErrorSums sums(*find_format(dtype), *find_format(dtype));
  sums.add(reinterpret_cast<const std::byte*>(reference.data()),
           reinterpret_cast<const std::byte*>(actual.data()), reference.size());
  return sums.errors();
}

inline Errors compared(const std::vector<double>& reference, const std::vector<double>& actual) {
  return compared(reference, actual, "float64");
}

}  // namespace opbench::numerics
