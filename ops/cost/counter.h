#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace opbench::cost {

/// The work that a pass stands for, whichever kernels do it. docs/numerics.md gives the formulas.
struct Cost {
  /// Those of matrix products, convolutions and attention if the pass has any, and else those of the rest.
  double flops = 0;
  /// Less a convolution's taps on padding, which a kernel may skip. Set if there are any, or a causal mask.
  std::optional<double> unmasked_flops;
  /// The dtype of the matrix products, if there are any. Undefined if they have several.
  std::optional<c10::ScalarType> matrix_dtype;
  /// What the pass reads and did not make itself, and what it returns or overwrites. Each counts once.
  double bytes_read = 0, bytes_written = 0;
  double bytes_in_place = 0;      ///< Memory that is among both.
  std::size_t operands_used = 0;  ///< How many come before the first that no operator read or wrote.
};

/// False if an operator, named as "aten::add.Tensor", is sure to have no cost. True for an empty name.
bool may_have_formula(const std::string& dispatcher_name);

/// Whether each element of that operator's output depends on one element of each input.
bool is_pointwise(const std::string& dispatcher_name);

/// Adds up the operators that this thread calls while it lives, and those that autograd calls for it. A
/// module or a model so needs no formula of its own. One may exist at a time.
class Counter {
 public:
  Counter();
  Counter(const Counter&) = delete;
  Counter& operator=(const Counter&) = delete;
  ~Counter();

  /// The cost of the calls so far, which were given `operands` and gave `results`. Nothing if an operator
  /// had no formula, or if work was done outside the dispatcher. Backward passes give no operands.
  std::optional<Cost> total(const std::vector<at::Tensor>* operands,
                            const std::vector<at::Tensor>& results) const;

 private:
  class CallWatcher;
  std::unique_ptr<CallWatcher> watcher_;
};

}  // namespace opbench::cost
