#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace opbench {

namespace inputs {
class Draws;
}

using Stack = std::vector<c10::IValue>;

/// One case, built and ready to time. Everything but `call` stays outside the timed region.
struct Workload {
  /// Replaces a copy of `arguments` on the stack with the outputs.
  std::function<void(Stack&)> call;
  Stack arguments;
  /// Weights and buffers that `call` holds. They are flushed with the arguments. Backward finds the
  /// gradient of every argument and every tensor here that requires one.
  std::vector<at::Tensor> state;
  /// The tensors that a call overwrites. They are restored between samples.
  std::vector<at::Tensor> mutated;
  /// False where the call must run with autograd off.
  bool grad_mode = true;
  /// Whether two calls on the same values may give different outputs.
  bool random = false;
  /// What really runs, for the result row: a schema, a module's name, or a stand-in's description.
  std::string implementation;
  /// Set where `call` is one dispatcher operator, as "aten::add.Tensor". `arguments` then follow its schema.
  std::string dispatcher_name;
  std::vector<std::string> warnings;
  /// Untimed calls that backward needs before its warm-up, as where it is compiled on first use.
  int backward_rehearsals = 0;

  // For Python code, and for what torch.compile made.
  /// `mutated` is what a call was seen to write, since nothing declares it.
  bool writes_detected = false;
  /// What the first call took, in which it was compiled and tuned.
  std::optional<double> first_call_ms;
  /// The same call, not compiled. Its operators can be seen, and so counted. Empty unless `call` is compiled.
  std::function<void(Stack&)> eager_call;
  /// The warnings that are known only once the calls have been made. May be empty.
  std::function<std::vector<std::string>()> late_warnings;
  /// opbench's own means of giving the arguments new values for each call. Reset it to keep them as they are.
  std::shared_ptr<inputs::Draws> draws;
  /// `call` holds `arguments` itself, so it also takes an empty stack, which spares a timed call their copy.
  bool holds_arguments = false;
};

/// Every defined tensor in `values`, lists, tuples and dictionaries included, in order.
std::vector<at::Tensor> tensors_in(const Stack& values);

}  // namespace opbench
