#pragma once

#include <ATen/core/Tensor.h>

#include <string>

#include "runtime/inputs/random.h"
#include "spec/case/argument.h"

namespace opbench::inputs {

/// A contiguous CPU tensor, filled. A .npy file's relative path starts at `directory`.
at::Tensor make_values(c10::IntArrayRef shape, c10::ScalarType dtype, const spec::Fill& fill, Random& random,
                       const std::string& directory);

/// PARAM's range for a tensor that has no fill.
spec::Fill default_fill(c10::ScalarType dtype, bool scalar);

/// The strided tensor that holds a sparse one's values. Any other tensor is its own.
at::Tensor stored_values(const at::Tensor& tensor);

/// Throws InputError where make_values would: on a fill that outgrows its dtype, or an unreadable file.
void check_fill(const spec::Tensor& tensor, const std::string& directory);

}  // namespace opbench::inputs
