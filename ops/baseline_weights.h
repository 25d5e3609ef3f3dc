#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "spec/case/case.h"

// Two Python modules get the same weights from the same seed, and so do two built-in ones. But a built-in
// module draws them in another way than Python does, so where a variant is of the other kind, they are
// copied.
namespace opbench::ops {

/// The baseline to build for its weights, if `c` needs that.
std::optional<spec::Case> source_of_weights(const spec::Case& c);

/// Gives each floating tensor of `variant`, in order, the values of the next of `baseline` that has its
/// shape.
void copy_weights(std::vector<at::Tensor> baseline, const std::vector<at::Tensor>& variant);

}  // namespace opbench::ops
