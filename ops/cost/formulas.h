#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/cost/call.h"

namespace opbench::cost {

/// What one call does.
struct Arithmetic {
  double flops = 0;
  /// The part of `flops` that a kernel may skip. Set wherever there is a mask or padding.
  std::optional<double> masked_flops;
  std::optional<c10::ScalarType> matrix_dtype;  ///< Set for matrix products, convolutions and attention.
  /// The bytes read of each argument that is not read whole. No more of it is then overwritten.
  std::vector<std::pair<std::string_view, double>> partial_reads;
  bool idle = false;  ///< The call returns at once, and touches nothing.
};

using Formula = Arithmetic (*)(const Call&);

/// The formula of an ATen operator, named as "mm", or null. `pointwise` is the operator's own tag.
Formula find_formula(std::string_view name, bool pointwise);

}  // namespace opbench::cost
