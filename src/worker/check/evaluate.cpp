#include "worker/check/evaluate.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/scalar_tensor.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <optional>
#include <set>

#include "ops/cost/counter.h"
#include "runtime/inputs/dtype.h"
#include "runtime/timing/backward.h"
#include "text/strings.h"
#include "worker/check/tensor_files.h"
#include "worker/check/unspecified_outputs.h"

namespace opbench::check {
namespace {

using protocol::Pass;

struct Named {
  std::string name;
  at::Tensor tensor;
};

bool is_inexact(const at::Tensor& tensor) { return tensor.is_floating_point() || tensor.is_complex(); }

std::vector<Named> numbered(const std::string& stem, const std::vector<at::Tensor>& tensors) {
  std::vector<Named> named;
  for (const at::Tensor& tensor : tensors) {
    // A Python scalar that travels as a tensor is no operand.
    if (tensor.defined() && !tensor.unsafeGetTensorImpl()->is_wrapped_number()) {
      named.push_back({text::concat(stem, '_', named.size()), tensor});
    }
  }
  return named;
}

std::vector<Named> operands_of(const Workload& workload) {
  auto operands = numbered("input", tensors_in(workload.arguments));
  for (Named& each : numbered("state", workload.state)) operands.push_back(std::move(each));
  return operands;
}

/// Numbers among the results become tensors, so that `item` and `equal` have something to compare.
std::vector<at::Tensor> outputs_in(Stack results) {
  for (c10::IValue& value : results) {
    if (value.isScalar()) value = at::scalar_tensor(value.toScalar(), value.toScalar().type());
  }
  return tensors_in(results);
}

std::string coarsest_dtype(const std::vector<Named>& operands) {
  for (const auto dtype : {at::kBFloat16, at::kHalf, at::kFloat, at::kDouble}) {
    const auto has_it = [&](const Named& each) {
      return c10::toRealValueType(each.tensor.scalar_type()) == dtype;
    };
    if (std::ranges::any_of(operands, has_it)) return inputs::name_of(dtype);
  }
  return {};
}

/// A norm's running statistics are overwritten though no schema says so. A copy shows which they are.
at::Tensor copy_if_statistic(const at::Tensor& tensor) {
  const bool could_be =
      tensor.dim() == 1 && tensor.has_storage() && tensor.is_floating_point() && tensor.itemsize() > 1;
  return could_be && !tensor.requires_grad() ? tensor.clone() : at::Tensor();
}

/// Scales whole storages, so that operands that share or repeat elements still do.
void perturb(const std::vector<at::Tensor>& tensors, double amount, std::uint64_t seed) {
  const c10::NoGradGuard no_grad;
  const at::Generator generator = at::detail::createCPUGenerator(seed);
  std::set<const void*> done;
  for (const at::Tensor& tensor : tensors) {
    if (!is_inexact(tensor)) continue;
    const at::Tensor dense = tensor.is_sparse()     ? tensor._values()
                             : tensor.has_storage() ? tensor
                                                    : tensor.values();
    if (!done.insert(dense.storage().unsafeGetStorageImpl()).second) continue;
    const at::Tensor all = at::empty({0}, dense.options().requires_grad(false)).set_(dense.storage());
    all.copy_(all.mul(at::empty(all.sizes(), at::kDouble).uniform_(-1, 1, generator).mul_(amount).add_(1)));
  }
}

/// One run of a workload, and the manifest of what it has stored.
class Run {
 public:
  Run(const Workload& workload, const protocol::Evaluate& request)
      : workload_(workload), request_(request), operands_(operands_of(workload)) {
    evaluation.precision = coarsest_dtype(operands_);
    const bool pointwise = cost::is_pointwise(workload.dispatcher_name);
    for (const auto& [name, tensor] : operands_) {
      tensors_.push_back(tensor);
      largest_ = std::max<double>(largest_, tensor.numel());
      if (!pointwise && tensor.dim() > 0)
        longest_ = std::max<double>(longest_, std::ranges::max(tensor.sizes()));
    }
  }

  void forward() {
    give(Pass::forward, operands_, tensors_);
    std::vector<at::Tensor> before(tensors_.size());
    std::ranges::transform(tensors_, before.begin(), copy_if_statistic);
    Stack results = workload_.arguments;
    const double flops = counted([&] {
      const c10::AutoGradMode grad_mode(workload_.grad_mode);
      if (request_.settings.backward && workload_.grad_mode) {
        results = graph_.emplace(workload_, request_.settings.seed).results();
      } else {
        workload_.call(results);
      }
    });
    const auto outputs = outputs_in(results);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const bool unspecified = is_unspecified(workload_.dispatcher_name, i);
      keep({text::concat("output_", i), outputs[i]}, Pass::forward, flops, unspecified);
      unspecified_gradients_ |= unspecified && outputs[i].requires_grad();
    }
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const auto& [name, tensor] = operands_[i];
      const bool updated =
          holds(workload_.mutated, tensor) || (before[i].defined() && !before[i].equal(tensor));
      if (updated && !holds(outputs, tensor)) {
        keep({"updated_" + name, tensor}, Pass::forward, flops, false);
      }
    }
  }

  void backward() {
    if (!graph_ || !graph_->possible()) return;
    auto& given = graph_->output_gradients();
    for (const at::Tensor& gradient : given) {
      evaluation.output_gradient_dtypes.push_back(inputs::name_of(gradient.scalar_type()));
    }
    if (request_.reference) round_to(request_.reference->output_gradient_dtypes, given);
    give(Pass::backward, numbered("grad_output", given), given);
    std::vector<at::Tensor> gradients;
    const double flops = counted([&] { gradients = graph_->run(/*retain_graph=*/false); });
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      const auto is_it = [&](const Named& each) { return each.tensor.is_same(graph_->inputs()[i]); };
      const auto operand = std::ranges::find_if(operands_, is_it);
      const std::string name = operand != operands_.end() ? operand->name : text::concat("leaf_", i);
      if (gradients[i].defined())
        keep({"grad_" + name, gradients[i]}, Pass::backward, flops, unspecified_gradients_);
    }
  }

  protocol::Evaluation evaluation;

 private:
  static bool holds(const std::vector<at::Tensor>& tensors, const at::Tensor& tensor) {
    return std::ranges::any_of(tensors, [&](const at::Tensor& each) { return each.is_same(tensor); });
  }

  /// The FLOPs of `pass`, or 0 if they are unknown.
  template <typename Function>
  static double counted(const Function& pass) {
    const cost::Counter counter;
    pass();
    const auto cost = counter.total(nullptr, {});
    return cost ? cost->flops : 0;
  }

  static void round_to(const std::vector<std::string>& dtypes, std::vector<at::Tensor>& gradients) {
    TORCH_CHECK(dtypes.size() == gradients.size(), "other outputs have gradients in float64");
    for (std::size_t i = 0; i < dtypes.size(); ++i) {
      gradients[i] = gradients[i].to(inputs::dtype_named(dtypes[i])).to(gradients[i].scalar_type());
    }
  }

  /// Readies what a pass is about to be given.
  void give(Pass pass, const std::vector<Named>& named, const std::vector<at::Tensor>& tensors) {
    if (request_.reference && request_.reference->perturbation != 0) {
      perturb(tensors, request_.reference->perturbation,
              2 * request_.reference->draw + static_cast<int>(pass));
    }
    if (!request_.with_inputs) return;
    for (const auto& [name, tensor] : named)
      evaluation.tensors.push_back(store(tensor, name, request_.folder));
  }

  void keep(const Named& result, Pass pass, double flops, bool unspecified) {
    auto& stored = evaluation.tensors.emplace_back(store(result.tensor, result.name, request_.folder));
    stored.pass = pass;
    stored.unspecified = unspecified;
    // A product sums its share of the FLOPs, a reduction its share of the input, and a norm or a scan a row.
    const double elements = std::max<double>(result.tensor.numel(), 1);
    stored.terms = std::max({flops / 2 / elements, largest_ / elements, longest_});
  }

  const Workload& workload_;
  const protocol::Evaluate& request_;
  std::vector<Named> operands_;
  std::vector<at::Tensor> tensors_;
  double largest_ = 1, longest_ = 1;  ///< Among the operands: in elements, and along one dimension.
  std::optional<timing::Backward> graph_;
  bool unspecified_gradients_ = false;
};

}  // namespace

protocol::Evaluation evaluate(const Workload& workload, c10::Device device,
                              const protocol::Evaluate& request) {
  // A loaded operator or a scripted model may draw random numbers without saying so.
  const at::Generator& generator = at::globalContext().defaultGenerator(device);
  const at::Tensor state = generator.get_state();

  Run run(workload, request);
  run.forward();
  run.backward();
  run.evaluation.random = workload.random || !state.equal(generator.get_state());
  return std::move(run.evaluation);
}

}  // namespace opbench::check
