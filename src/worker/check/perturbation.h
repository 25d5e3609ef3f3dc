#pragma once

#include <cstdint>
#include <vector>

#include "opbench/workload.h"

// Moves a call's inputs by a rounding error, to see how far that moves its results. numerics/check/judge.h
// says why.
namespace opbench::check {

/// Scales each floating element by 1 + amount * u, where u is seeded and uniform in [-1, 1).
void perturb(const std::vector<at::Tensor>& tensors, double amount, std::uint64_t seed);

/// The same for each number among the arguments that float32 cannot hold, such as a quantile of 0.3. Kernels
/// round it, and compute with it, in float32 whatever their tensors' dtype.
void perturb_numbers(Stack& arguments, double amount);

}  // namespace opbench::check
