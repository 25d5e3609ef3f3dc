#pragma once

#include <string>

#include "ops/bind/named_values.h"

namespace opbench::ops {

/// Spells out what an operator would take from its dtype, so that it computes the same function in float64.
/// Throws InputError for one that cannot. `op` has no overload: "aten::rms_norm".
void keep_meaning_in_float64(const std::string& op, NamedValues& values);

}  // namespace opbench::ops
