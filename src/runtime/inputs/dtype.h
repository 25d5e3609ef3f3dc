#pragma once

#include <c10/core/ScalarType.h>

#include <string>

namespace opbench::inputs {

/// The dtype that is torch.NAME. Throws InputError where this libtorch is too old to have it.
c10::ScalarType dtype_named(const std::string& name);

std::string name_of(c10::ScalarType dtype);

/// Packed and sub-byte dtypes: libtorch stores them but cannot convert a number to one.
bool is_opaque(c10::ScalarType dtype);

bool is_differentiable(c10::ScalarType dtype);

/// float64 for a floating dtype, complex128 for a complex one, and any other unchanged.
c10::ScalarType widened(c10::ScalarType dtype);

}  // namespace opbench::inputs
