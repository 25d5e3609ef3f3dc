#pragma once

#include "ops/catalog/catalog.h"
#include "ops/catalog/names.h"
#include "spec/case/argument.h"

namespace opbench::ops {

struct Choice {
  const Overload* overload = nullptr;
  NamedValues values;
};

/// Chooses among an operator's overloads, such as add.Tensor, add.Scalar and add.out, as Python would.
///
/// Python tries its signatures in a fixed order that libtorch does not publish, so the order is rebuilt from
/// the arguments. They are bound to every overload (bind.h). Each argument that fits costs more the further
/// it had to be converted, and the overload with the lowest sum wins; of equals, the one with fewer
/// parameters. So torch.pow(x, 2) takes pow.Tensor_Scalar, and torch.sum(x, 1) reads 1 as a dimension and not
/// as the number of a dtype.
///
/// `build` is empty, or holds a schema as text, as in PARAM. That fixes the overload, and so does a name such
/// as "aten::add.Tensor". Throws InputError, with each candidate and why it does not fit.
Choice choose(DispatcherName name, const spec::Call& build, spec::Call input);

}  // namespace opbench::ops
