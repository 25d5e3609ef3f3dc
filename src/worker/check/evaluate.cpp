#include "worker/check/evaluate.h"

#include <ATen/Context.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <optional>

#include "ops/cost/counter.h"
#include "runtime/inputs/draws.h"
#include "runtime/inputs/dtype.h"
#include "runtime/timing/backward.h"
#include "runtime/timing/snapshot.h"
#include "worker/check/glance.h"
#include "worker/check/named_tensors.h"
#include "worker/check/perturbation.h"
#include "worker/check/tensor_files.h"
#include "worker/check/unspecified_outputs.h"

namespace opbench::check {
namespace {

using protocol::Pass;

std::string coarsest_dtype(const std::vector<Named>& operands) {
  for (const auto dtype : {at::kBFloat16, at::kHalf, at::kFloat, at::kDouble}) {
    const auto has_it = [&](const Named& each) {
      return c10::toRealValueType(each.tensor.scalar_type()) == dtype;
    };
    if (std::ranges::any_of(operands, has_it)) return inputs::name_of(dtype);
  }
  return {};
}

/// What its schema says that it writes. Unlike `mutated`, that includes out= tensors.
std::vector<at::Tensor> declared_writes(const Workload& workload) {
  if (workload.writes_detected) return {};
  std::vector<at::Tensor> declared = workload.mutated;
  const std::string& name = workload.dispatcher_name;
  const auto dot = name.find('.');
  const auto op = c10::Dispatcher::singleton().findSchema(
      {name.substr(0, dot), dot == std::string::npos ? "" : name.substr(dot + 1)});
  for (std::size_t i = 0; op && i < std::min(op->schema().arguments().size(), workload.arguments.size());
       ++i) {
    if (const auto* alias = op->schema().arguments()[i].alias_info(); alias != nullptr && alias->isWrite())
      std::ranges::copy(tensors_in({workload.arguments[i]}), std::back_inserter(declared));
  }
  return declared;
}

/// One run of a workload, and the manifest of what it has stored.
class Evaluator {
 public:
  Evaluator(Workload workload, device::Device& device, const protocol::Evaluate& request)
      : workload_(std::move(workload)),
        device_(device),
        request_(request),
        operands_(named_operands(tensors_in(workload_.arguments), workload_.state)),
        gradients_(gradient_names(operands_)) {
    evaluation.precision = coarsest_dtype(operands_);
    evaluation.has_schema = !workload_.writes_detected;
    evaluation.pytorchs_own = workload_.dispatcher_name.starts_with("aten::");
    const bool pointwise = cost::is_pointwise(workload_.dispatcher_name);
    const auto declared = declared_writes(workload_);
    for (const auto& [name, tensor] : operands_) {
      if (holds(declared, tensor)) evaluation.declared.insert(name);
      largest_ = std::max<double>(largest_, tensor.numel());
      if (!pointwise && tensor.dim() > 0)
        longest_ = std::max<double>(longest_, std::ranges::max(tensor.sizes()));
    }
  }

  void forward() {
    give(Pass::forward, operands_);
    if (request_.reference) perturb_numbers(workload_.arguments, request_.reference->perturbation);
    for (const Named& each : operands_) {
      // Weights are large, and a call that changed them would show it in the next one's outputs.
      if (each.is_input() || !each.tensor.requires_grad())
        evaluation.digests[each.name] = digest(each.tensor, request_.excerpt);
    }
    if (request_.after_another_call) call_on_other_values();

    Results outputs;
    std::optional<Glance> glance;
    // The graph makes its one forward call as it is built.
    Workload watched = workload_;
    watched.call = [&](Stack& stack) {
      workload_.call(stack);
      outputs = outputs_in(stack);
      glance.emplace(outputs.tensors);
    };
    const double flops = counted([&] {
      const c10::AutoGradMode grad_mode(workload_.grad_mode);
      if (request_.settings.backward && workload_.grad_mode) {
        graph_.emplace(watched, request_.settings.seed);
      } else {
        watched.call(watched.arguments);
      }
    });
    for (std::size_t i = 0; i < outputs.tensors.size(); ++i) {
      const bool unspecified = is_unspecified(workload_.dispatcher_name, i);
      keep(outputs.tensors[i], Pass::forward, flops, unspecified);
      unspecified_gradients_ |= unspecified && outputs.tensors[i].tensor.requires_grad();
    }
    note_oddities(outputs, glance.value());
    for (const Named& each : operands_) {
      const bool restored = holds(workload_.mutated, each.tensor), changed = has_changed(each);
      if (restored) evaluation.restored.insert(each.name);
      if (changed) evaluation.written.insert(each.name);
      if (!restored && !changed) continue;
      evaluation.stateful |= !restored && !evaluation.declared.contains(each.name);
      if (!holds(outputs.tensors, each.tensor))
        keep({"updated_" + each.name, each.tensor}, Pass::forward, flops, false);
    }
  }

  void backward() {
    if (!graph_ || !graph_->possible()) return;
    auto& given = graph_->output_gradients();
    for (const at::Tensor& gradient : given) {
      evaluation.output_gradient_dtypes.push_back(inputs::name_of(gradient.scalar_type()));
    }
    if (request_.reference) round_to(request_.reference->output_gradient_dtypes, given);
    give(Pass::backward, numbered("grad_output", given));
    Results gradients;
    std::optional<Glance> glance;
    const double flops = counted([&] {
      const auto found = graph_->run(/*retain_graph=*/false);
      gradients = gradients_in({found.begin(), found.end()}, gradients_);
      glance.emplace(gradients.tensors);
    });
    for (const Named& each : gradients.tensors) keep(each, Pass::backward, flops, unspecified_gradients_);
    note_oddities(gradients, glance.value());
    for (const Named& each : operands_) {
      if (each.is_input() && has_changed(each)) evaluation.written.insert(each.name);
    }
  }

  protocol::Evaluation evaluation;

 private:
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
  void give(Pass pass, const std::vector<Named>& given) {
    if (request_.reference && request_.reference->perturbation != 0) {
      std::vector<at::Tensor> tensors(given.size());
      std::ranges::transform(given, tensors.begin(), &Named::tensor);
      perturb(tensors, request_.reference->perturbation,
              2 * request_.reference->attempt + static_cast<int>(pass));
    }
    if (!request_.with_inputs) return;
    for (const auto& [name, tensor] : given)
      evaluation.tensors.push_back(store(tensor, name, request_.folder));
  }

  /// As the timed call before another is made.
  void call_on_other_values() const {
    const timing::Snapshot restored_at_the_end(workload_.mutated);
    const auto& draws = workload_.draws;
    const std::uint64_t own = draws ? draws->current() : 0;
    if (draws) draws->load(own + 1);
    {
      const c10::AutoGradMode grad_mode(workload_.grad_mode);
      Stack stack = workload_.arguments;
      workload_.call(stack);
    }
    if (draws) draws->load(own);
  }

  bool has_changed(const Named& operand) const {
    const auto before = evaluation.digests.find(operand.name);
    return before != evaluation.digests.end() && before->second != digest(operand.tensor, request_.excerpt);
  }

  void note_oddities(const Results& results, const Glance& glance) {
    std::ranges::copy(results.odd, std::back_inserter(evaluation.odd_outputs));
    if (request_.reference || evaluation.late_output) return;
    if (!evaluation.pytorchs_own) let_threads_run();
    device_.synchronize();
    evaluation.late_output = glance.changed();
  }

  void keep(const Named& result, Pass pass, double flops, bool unspecified) {
    auto& stored =
        evaluation.tensors.emplace_back(store(result.tensor, result.name, request_.folder, request_.excerpt));
    stored.pass = pass;
    stored.unspecified = unspecified;
    // A product sums its share of the FLOPs, a reduction its share of the input, and a norm or a scan a row.
    const double elements = std::max<double>(result.tensor.numel(), 1);
    stored.terms = std::max({flops / 2 / elements, largest_ / elements, longest_});
  }

  Workload workload_;
  device::Device& device_;
  const protocol::Evaluate& request_;
  std::vector<Named> operands_;
  std::vector<std::string> gradients_;
  double largest_ = 1, longest_ = 1;  ///< Among the operands: in elements, and along one dimension.
  std::optional<timing::Backward> graph_;
  bool unspecified_gradients_ = false;
};

}  // namespace

protocol::Evaluation evaluate(Workload workload, device::Device& device, const protocol::Evaluate& request) {
  // A loaded operator or a scripted model may draw random numbers without saying so.
  const bool on_cpu = request.reference && request.reference->in_float64;
  const at::Generator& generator =
      at::globalContext().defaultGenerator(on_cpu ? c10::Device(c10::kCPU) : device.torch_device());
  const at::Tensor state = generator.get_state();
  const bool random = workload.random;

  Evaluator run(std::move(workload), device, request);
  run.forward();
  run.backward();
  run.evaluation.random = random || !state.equal(generator.get_state());
  return std::move(run.evaluation);
}

}  // namespace opbench::check
