#include "ops/workloads.h"

#include <ATen/Context.h>
#include <c10/core/GradMode.h>

#include "ops/autocast.h"
#include "ops/baseline_weights.h"
#include "ops/bind/stack.h"
#include "ops/bound_case.h"
#include "ops/hosted/cases.h"
#include "ops/rules/domains.h"
#include "ops/rules/operator_rules.h"
#include "protocol/warning.h"
#include "runtime/inputs/draws.h"
#include "runtime/inputs/dtype.h"
#include "runtime/inputs/tensor.h"
#include "spec/case/python_name.h"
#include "text/error.h"

namespace opbench::ops {
namespace {

/// An out= tensor is left out: the call never reads it, and may resize it.
std::vector<at::Tensor> overwritten(const Signature& signature, const Stack& arguments) {
  std::vector<at::Tensor> tensors;
  for (std::size_t i = 0; signature.in_place && i < signature.parameters.size(); ++i) {
    const auto& parameter = signature.parameters[i];
    if (parameter.written && !parameter.is_out())
      std::ranges::copy(tensors_in({arguments[i]}), std::back_inserter(tensors));
  }
  return tensors;
}

void bind_dispatcher(BoundCase& bound, Workload& workload) {
  const auto handle = bound.overload->handle;
  const auto& parameters = bound.signature().parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].is_out()) continue;
    for (const auto& unread : tensors_in({workload.arguments[i]})) workload.draws->hold(unread);
  }
  workload.draws->hold_all_but_arguments(workload);
  workload.implementation = bound.overload->schema;
  workload.dispatcher_name = bound.overload->name;
  workload.random =
      is_random(handle.operator_name().name, handle.hasTag(at::Tag::nondeterministic_seeded), bound.input);
  if (!handle.hasTag(at::Tag::inplace_view)) {
    workload.call = [handle](Stack& stack) { handle.callBoxed(stack); };
    return;
  }
  // Repeated on one tensor, unsqueeze_ would add a dimension each time.
  workload.mutated.clear();
  workload.warnings.push_back(
      protocol::Warning(
          "alias", "the call changes its tensor's metadata, so its time includes making an alias to change")
          .text());
  workload.call = [handle](Stack& stack) {
    stack[0] = at::Tensor(stack[0].toTensor().unsafeGetTensorImpl()->shallow_copy_and_detach(0, true));
    handle.callBoxed(stack);
  };
}

Setup setup_of(const spec::Case& c, const BuildOptions& options) {
  return {.device = options.device,
          .seed = options.seed,
          .no_grad = options.no_grad,
          .reference = options.reference,
          .directory = c.directory};
}

spec::Tensor uniform_tensor(c10::IntArrayRef shape, c10::ScalarType dtype, double low, double high) {
  return {.dtype = inputs::name_of(dtype), .shape = shape.vec(), .fill = spec::fill::Uniform{low, high}};
}

void check_registered_case(const BoundCase& bound, const spec::Case& c) {
  if (bound.registered == nullptr || !bound.registered->op.check) return;
  const StackMaker without_tensors{[](const spec::Tensor&) { return at::Tensor(); }};
  auto setup = setup_of(c, {});
  setup.build = without_tensors(bound.registered->build, bound.build);
  setup.input = without_tensors(bound.registered->input, bound.input);
  try {
    bound.registered->op.check(setup);
  } catch (const c10::Error& error) {
    refuse_case(c, error.what_without_backtrace());
  } catch (const std::exception& error) {
    refuse_case(c, error.what());
  }
}

hosted::Build for_python(const BuildOptions& options) {
  return {.device = options.device.str(),
          .seed = options.seed,
          .no_grad = options.no_grad,
          .reference = options.reference,
          .backward = options.backward,
          .retain_graph = options.retain_graph,
          .named_kernels = options.named_kernels};
}

/// Puts a bound workload under its case's settings, and makes the first calls of what Python runs.
void make_ready(const spec::Case& c, const BuildOptions& options, Workload& workload,
                std::optional<hosted::Code> code = {}) {
  if (!code && spec::needs_python(c) && !options.reference)
    code = hosted::compile_native(c, for_python(options), workload);
  if (!code) code = hosted::loaded_operator(c, for_python(options), workload);
  add_autocast(c, options, workload);
  if (!code) return;
  code->rehearse(workload, {options.seed, options.backward, options.retain_graph, options.device.is_cpu()});
  at::manual_seed(options.seed);
}

/// `weights` becomes those of a module that is one dispatcher call, which holds them among its arguments.
Workload build_workload(const spec::Case& c, BuildOptions options, std::vector<at::Tensor>& weights) try {
  // KernelBench runs its models with autograd off.
  options.no_grad |= hosted::is_problem(c) && !options.backward;
  if (options.reference) options.device = c10::kCPU;
  auto bound = bind_case(c, options);
  check_registered_case(bound, c);
  // Random operators draw from libtorch's generators, where an earlier case must leave no mark.
  at::manual_seed(options.seed);
  const c10::AutoGradMode no_graph(false);

  const auto maker = std::make_shared<inputs::TensorMaker>(
      inputs::TensorMaker{options.device, options.seed, options.reference, c.directory, options.distribution,
                          std::make_shared<inputs::Draws>(options.seed)});
  const auto tensors = bound.tensors();
  maker->check_room({tensors.begin(), tensors.end()});
  weights.clear();
  const auto make_tensor = [&](const spec::Tensor& described) {
    at::Tensor made = (*maker)(described);
    if (described.redraw == spec::Redraw::never) weights.push_back(made);
    return made;
  };
  StackMaker make_stack{make_tensor, options.reference, options.reference};
  auto input = make_stack(bound.signature(), bound.input);
  Workload workload{.arguments = input.values,
                    .mutated = overwritten(bound.signature(), input.values),
                    .grad_mode = bound.grad_mode,
                    .implementation = c.op_name,
                    .warnings = std::move(bound.warnings),
                    .draws = maker->draws};
  if (bound.overload != nullptr) {
    bind_dispatcher(bound, workload);
    for (const auto& add : bound.side_calls) add(workload);
    make_ready(c, options, workload);
    return workload;
  }
  auto setup = setup_of(c, options);
  setup.input = std::move(input);
  // A module's weights are rounded to its own dtype before they are widened.
  make_stack.widen_dtypes = false;
  setup.build = make_stack(bound.registered->build, bound.build);
  setup.uniform = [maker](c10::IntArrayRef shape, c10::ScalarType dtype, double low, double high) {
    return (*maker)(uniform_tensor(shape, dtype, low, high));
  };
  std::optional<hosted::Code> code;
  if (spec::python_name(c.op_name))
    code = hosted::bind(c, for_python(options), bound.build, bound.input, setup, workload);
  else
    bound.registered->op.prepare(setup, workload);
  TORCH_CHECK(workload.call, c.op_name, ": its prepare function set no call");
  maker->draws.reset();
  if (workload.draws) workload.draws->hold_all_but_arguments(workload);
  make_ready(c, options, workload, std::move(code));
  return workload;
} catch (const hosted::PythonError& error) {
  // Inputs require a gradient unless a config says otherwise, and no schema says that this code cannot bear
  // it.
  if (std::exchange(options.no_grad, true) || !hosted::refuses_gradients(error)) throw;
  auto workload = build_workload(c, options, weights);
  workload.warnings.push_back(
      protocol::Warning("autograd off", "it is timed as with --no-grad, after \"" + error.summary() + '"',
                        "give --no-grad, or requires_grad: false to the inputs at fault")
          .text());
  return workload;
}

/// Some operators have a derivative for real values only, and throw from forward. No schema says which.
bool refuses_complex_gradients(const Workload& workload) {
  const auto at_risk = [](const at::Tensor& tensor) { return tensor.is_complex() && tensor.requires_grad(); };
  if (workload.dispatcher_name.empty() || workload.random ||
      std::ranges::none_of(tensors_in(workload.arguments), at_risk))
    return false;
  const c10::AutoGradMode grad_mode(true);
  try {
    auto stack = workload.arguments;
    workload.call(stack);
    return false;
  } catch (const c10::Error& error) {
    if (error.msg().find("does not support automatic differentiation") == std::string::npos) throw;
    return true;
  }
}

}  // namespace

void resolve(const spec::Case& c) {
  try {
    if (spec::needs_python(c)) hosted::check_name(c);
  } catch (const InputError& error) {
    refuse_case(c, error.what());
  }
  // Only running a problem's file would tell its arguments.
  if (!hosted::is_problem(c)) check_registered_case(bind_case(c, {}), c);
}

std::vector<protocol::Distribution> distributions_for(const spec::Case& c) {
  auto bound = bind_case(c, {});
  const auto& op =
      bound.overload != nullptr ? bound.overload->handle.operator_name().name : bound.registered->op.name;
  return distributions_within_domain(op, bound.input);
}

Workload make_workload(const spec::Case& c, const BuildOptions& options) {
  std::vector<at::Tensor> weights;
  auto workload = build_workload(c, options, weights);
  if (refuses_complex_gradients(workload)) {
    auto without_gradients = options;
    without_gradients.no_grad = true;
    workload = {};
    workload = build_workload(c, without_gradients, weights);
    workload.warnings.push_back(
        protocol::Warning(
            "autograd off",
            "the operator has no derivative for complex values, so it is timed as with --no-grad")
            .text());
  }
  if (const auto baseline = source_of_weights(c)) {
    std::vector<at::Tensor> theirs;
    const Workload source = build_workload(*baseline, options, theirs);
    copy_weights(theirs.empty() ? source.state : theirs, weights.empty() ? workload.state : weights);
  }
  if (options.draw != 0 && workload.draws) workload.draws->load(options.draw);
  return workload;
}

}  // namespace opbench::ops
