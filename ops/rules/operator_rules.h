#pragma once

#include <cstdint>
#include <string>

#include "ops/bind/named_values.h"

// What a schema does not say about an operator. `op` is a dispatcher name with no overload: "aten::gather".
namespace opbench::ops {

/// Gives indices, offsets, class targets, divisors and matrices to invert that have no fill of their own a
/// valid one.
void make_valid(const std::string& op, NamedValues& values, std::uint64_t seed);

/// Whether a negative input would fail or give NaN. A case's default values are not negative, but a replay's
/// weights are.
bool needs_positive_inputs(const std::string& op);

/// False where requiring a gradient would throw or change the kernel.
bool takes_gradient(const std::string& op, const std::string& parameter);

/// Whether two such calls may give different outputs. `seeded` is the operator's own tag.
bool is_random(const std::string& op, bool seeded, NamedValues& values);

}  // namespace opbench::ops
