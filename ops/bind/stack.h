#pragma once

#include <functional>

#include "opbench/operator.h"
#include "ops/bind/named_values.h"
#include "ops/bind/signature.h"

namespace opbench::ops {

/// Turns bound arguments into the values that the dispatcher takes.
struct StackMaker {
  std::function<at::Tensor(const spec::Tensor&)> make_tensor;
  bool on_cpu = false;        ///< Every device argument becomes the CPU.
  bool widen_dtypes = false;  ///< Every floating dtype argument becomes float64.

  Arguments operator()(const Signature& signature, const NamedValues& values) const;

 private:
  c10::IValue item(Kind kind, const spec::Argument& value) const;
  c10::IValue untyped(const spec::Argument& value) const;
  c10::IValue typed(const Type& type, const spec::Argument& value) const;
};

}  // namespace opbench::ops
