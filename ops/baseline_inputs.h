#pragma once

#include "ops/bound_case.h"

// A variant must be given its baseline's values, but how a tensor is filled depends on the operator: its
// rules keep indices in range, it may have no gradient for an argument, and the order of its parameters
// decides which random stream fills which tensor. So the baseline is bound too, and its choices are copied.
namespace opbench::ops {

/// Numbers the tensors that a config gives, in `stream`, so that they can be known again once they are bound.
void number_tensors(spec::Calls& calls);

/// Both were bound from the same numbered calls. Tensors that an operator adds, as a module's weights, stay.
void copy_inputs(BoundCase& baseline, BoundCase& variant);

}  // namespace opbench::ops
