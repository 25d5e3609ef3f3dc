#include "runtime/timing/backward.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/randn.h>
#include <c10/core/AutogradState.h>
#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <set>

#include "runtime/inputs/draws.h"
#include "runtime/python/interpreter.h"

namespace opbench::timing {
namespace {

void keep_differentiable(const std::vector<at::Tensor>& tensors, std::vector<at::Tensor>& kept) {
  for (const auto& tensor : tensors) {
    const auto same = [&](const at::Tensor& other) { return other.is_same(tensor); };
    if (tensor.defined() && tensor.requires_grad() && std::ranges::none_of(kept, same))
      kept.push_back(tensor);
  }
}

/// Random, since ones would make some gradients zero, as softmax's.
at::Tensor gradient_for(const at::Tensor& output, const at::Generator& generator) {
  const c10::NoGradGuard no_grad;
  if (output.is_nested()) return output.detach().clone();
  const auto drawn =
      at::randn(output.sizes(), generator, output.is_complex() ? c10::kComplexFloat : c10::kFloat);
  if (output.layout() == c10::kStrided) return at::empty_like(output).copy_(drawn);
  const at::Tensor pattern = output.is_sparse() ? output.detach().coalesce() : output.detach();
  return drawn.to(output.device(), output.scalar_type()).sparse_mask(pattern);
}

/// Whether a gradient would get from some output to a leaf. An operator that was registered with no
/// derivative leaves a node that only warns, and backward through that would be timed at the engine's idling.
bool reach_a_leaf(const std::vector<at::Tensor>& outputs) {
  std::vector<const torch::autograd::Node*> pending;
  for (const auto& output : outputs) {
    if (!output.grad_fn()) return true;
    pending.push_back(output.grad_fn().get());
  }
  for (std::set<const torch::autograd::Node*> seen; !pending.empty();) {
    const auto* const node = pending.back();
    pending.pop_back();
    if (node == nullptr || !seen.insert(node).second || node->name().ends_with("WarnNotImplemented"))
      continue;
    if (node->next_edges().empty()) return true;
    for (const auto& edge : node->next_edges()) pending.push_back(edge.function.get());
  }
  return false;
}

bool is_dense(const at::Tensor& tensor) { return tensor.layout() == c10::kStrided && !tensor.is_nested(); }

bool fits(const at::Tensor& gradient, const at::Tensor& output) {
  return is_dense(output) && gradient.sizes() == output.sizes();
}

}  // namespace

Backward::Backward(const Workload& workload, std::uint64_t seed) : workload_(workload), seed_(seed) {
  keep_differentiable(tensors_in(workload.arguments), inputs_);
  keep_differentiable(workload.state, inputs_);
  rebuild();
  possible_ = !inputs_.empty() && reach_a_leaf(outputs_);
}

void Backward::rebuild() {
  const c10::AutoGradMode grad_mode(workload_.grad_mode);
  outputs_.clear();
  results_ = workload_.arguments;
  workload_.call(results_);
  if (workload_.grad_mode) keep_differentiable(tensors_in(results_), outputs_);
  follow_draw();
}

void Backward::follow_draw() {
  const std::uint64_t draw = workload_.draws ? workload_.draws->current() : 0;
  if (std::exchange(gradients_draw_, draw) == draw) return;
  // The outputs' shapes may depend on the values.
  if (draw == 0 || !std::ranges::equal(output_gradients_, outputs_, fits)) {
    // Another stream of numbers than the inputs'.
    const auto generator = at::detail::createCPUGenerator(seed_ ^ 0x9e3779b97f4a7c15);
    output_gradients_.clear();
    for (const auto& output : outputs_) output_gradients_.push_back(gradient_for(output, generator));
  }
  for (std::size_t i = 0; draw != 0 && i < output_gradients_.size(); ++i)
    if (is_dense(output_gradients_[i])) workload_.draws->load_gradient(i, output_gradients_[i]);
}

void Backward::prepare_draws() {
  for (std::size_t i = 0; i < output_gradients_.size(); ++i)
    if (is_dense(output_gradients_[i])) workload_.draws->prepare_gradient(i, output_gradients_[i]);
}

std::vector<at::Tensor> Backward::run(bool retain_graph) const {
  // A GPU's backward would run on another thread, at the cost of a hand-over and outside profilers' ranges.
  auto& state = c10::AutogradState::get_tls_state();
  const auto restore = c10::make_scope_exit(
      [&state, before = state.get_multithreading_enabled()] { state.set_multithreading_enabled(before); });
  state.set_multithreading_enabled(false);
  // Once Python has loaded PyTorch, the engine refuses a caller that holds the interpreter's lock.
  const python::Unlocked unlocked;
  return torch::autograd::grad(outputs_, inputs_, output_gradients_, retain_graph, /*create_graph=*/false,
                               /*allow_unused=*/true);
}

}  // namespace opbench::timing
