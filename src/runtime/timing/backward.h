#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "opbench/workload.h"

namespace opbench::timing {

/// A workload's autograd graph, with seeded random gradients for its outputs.
class Backward {
 public:
  /// Runs the forward pass once. Like any call, that overwrites the workload's mutated tensors.
  Backward(const Workload& workload, std::uint64_t seed);

  /// Whether any output depends on an input that requires a gradient, through operators that have one.
  bool possible() const { return possible_; }
  /// Runs the forward pass again, for a new graph. The outputs' gradients follow the workload's draw.
  void rebuild();
  /// Makes now the pools that those gradients' later draws come from.
  void prepare_draws();
  /// The gradient of each of `inputs`, undefined where no output depends on it. Nothing goes to `.grad`.
  std::vector<at::Tensor> run(bool retain_graph) const;

  /// The arguments, then the state, that require a gradient.
  const std::vector<at::Tensor>& inputs() const { return inputs_; }
  /// All that the last forward pass returned, and those of its tensors that have a gradient.
  const Stack& results() const { return results_; }
  const std::vector<at::Tensor>& outputs() const { return outputs_; }
  /// One for each of `outputs`. They are drawn on the CPU in float32 and then converted, so that they agree
  /// across devices. A caller may replace them.
  std::vector<at::Tensor>& output_gradients() { return output_gradients_; }

 private:
  void follow_draw();

  Workload workload_;
  std::uint64_t seed_;
  std::optional<std::uint64_t> gradients_draw_;
  Stack results_;
  bool possible_ = false;
  std::vector<at::Tensor> inputs_, outputs_, output_gradients_;
};

}  // namespace opbench::timing
