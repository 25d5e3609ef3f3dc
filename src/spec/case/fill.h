#pragma once

#include <cstdint>
#include <vector>

#include "spec/case/argument.h"
#include "spec/case/dtype.h"
#include "text/json.h"

namespace opbench::spec {

/// A tensor's `value_range`, `fill`, `values` or `file`. Its numbers come out as doubles for a floating
/// dtype, and as integers that the dtype can hold for an integer or bool one. Throws Fault.
Fill read_fill(const Json& tensor, const Dtype& dtype, const std::vector<std::int64_t>& shape,
               std::int64_t elements);

/// Checks that a `value_range` is a list of two finite numbers, the lower first. Throws Fault.
const Json::array_t& as_value_range(const Json& value);

}  // namespace opbench::spec
