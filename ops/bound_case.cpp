#include "ops/bound_case.h"

#include <algorithm>

#include "ops/baseline_inputs.h"
#include "ops/bind/bind.h"
#include "ops/catalog/names.h"
#include "ops/catalog/overload_choice.h"
#include "ops/hosted/cases.h"
#include "ops/rules/operator_rules.h"
#include "ops/rules/reference.h"
#include "ops/torch_names/wrapper.h"
#include "protocol/warning.h"
#include "runtime/inputs/dtype.h"
#include "runtime/inputs/random.h"
#include "runtime/inputs/values.h"
#include "spec/case/call.h"
#include "text/error.h"

namespace opbench::ops {
namespace {

/// Replaces each scalar that has a `value_range` with one value.
class ScalarDrawer {
 public:
  ScalarDrawer(const spec::Case& c, std::uint64_t seed) : case_(c), seed_(seed) {}

  void draw(spec::Call& call) {
    for (auto& argument : call.args) draw(argument);
    for (auto& named : call.kwargs) draw(named.second);
  }

 private:
  void draw(spec::Argument& argument) {
    if (auto* list = as<spec::List>(argument)) {
      for (auto& item : list->items) draw(item);
    }
    const auto* range = as<spec::RandomScalar>(argument);
    if (range == nullptr) return;
    if (!random_) random_.emplace(seed_, spec::content_hash(case_.baseline_op(), case_.config));
    if (range->integral) {
      argument.value = random_->between(read<std::int64_t>(range->low), read<std::int64_t>(range->high));
    } else {
      const auto low = read<double>(range->low), high = read<double>(range->high);
      argument.value = low + (high - low) * random_->unit();
    }
  }

  template <typename T>
  static T read(const spec::Number& number) {
    return std::visit([](auto value) { return static_cast<T>(value); }, number);
  }

  const spec::Case& case_;
  std::uint64_t seed_;
  std::optional<inputs::Random> random_;
};

NamedValues bind_or_refuse(const Signature& signature, const spec::Call& call, const char* part,
                           const std::string& parameters) {
  auto result = bind_call(signature, call, {});
  if (auto* binding = std::get_if<Binding>(&result)) return std::move(binding->values);
  throw InputError(std::string("its ") + part + " is (" + parameters +
                   "): " + std::get<Mismatch>(result).why);
}

std::string first_floating_dtype(NamedValues& values) {
  for (auto& item : values.items) {
    for (const auto* tensor : tensors_of(item.second)) {
      if (inputs::is_differentiable(inputs::dtype_named(tensor->dtype))) return tensor->dtype;
    }
  }
  return "float32";
}

/// Rewrites a call of one of Python's functions or modules as the call that it makes.
std::string unwrap(const python::Wrapper& wrapper, spec::Calls& calls, BoundCase& bound) {
  const auto build = wrapper.build_parameters();
  python::PythonCall call;
  call.target = wrapper.target;
  call.items = bind_or_refuse(python_signature(wrapper.input), calls.input, "input", wrapper.input).items;
  call.dtype = first_floating_dtype(call);
  for (auto& item : bind_or_refuse(python_signature(build), calls.build, "build", build).items) {
    call.items.push_back(std::move(item));
  }
  wrapper.apply(call);
  bound.side_calls.insert(bound.side_calls.begin(), call.side_calls.begin(), call.side_calls.end());
  calls = {{}, {{}, std::move(call.items)}};
  return call.target;
}

BoundCase find_operator(std::string op_name, spec::Calls calls) {
  BoundCase bound;
  while (const auto* wrapper = python::find_wrapper(op_name)) op_name = unwrap(*wrapper, calls, bound);
  bound.registered = find_registered(op_name);
  if (bound.registered != nullptr) {
    const auto& op = bound.registered->op;
    bound.build = bind_or_refuse(bound.registered->build, calls.build, "build", op.build);
    bound.input = bind_or_refuse(bound.registered->input, calls.input, "input", op.input);
    if (op.prepare && bound.build.find("dtype") != nullptr && !bound.build.given("dtype")) {
      bound.build.set("dtype", {first_floating_dtype(bound.input)});
    }
  } else if (auto name = find_dispatcher_name(op_name)) {
    auto choice = choose(std::move(*name), calls.build, std::move(calls.input));
    bound.overload = choice.overload;
    bound.input = std::move(choice.values);
  } else {
    throw InputError(unknown_operator(op_name));
  }
  return bound;
}

/// A factory such as torch.randn has no tensor to take its device from, and would run on the CPU.
void place_factory(BoundCase& bound, c10::Device device) {
  auto& items = bound.input.items;
  if (std::any_of(items.begin(), items.end(), [](auto& item) { return !tensors_of(item.second).empty(); }))
    return;
  const auto& parameters = bound.signature().parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].type.kind == Kind::device && is_none(items[i].second)) {
      items[i].second = {spec::Device{device.str()}};
    }
  }
}

void settle_tensors(BoundCase& bound, NamedValues& values, const std::string& op, const spec::Case& c,
                    bool no_grad) {
  const auto& parameters = bound.signature().parameters;
  const bool in_place = bound.signature().in_place;
  for (auto& [name, value] : values.items) {
    const auto is_this = [&, &name = name](const Parameter& p) { return p.written && p.name == name; };
    for (auto* tensor : tensors_of(value)) {
      try {
        inputs::check_fill(*tensor, c.directory);
      } catch (const InputError& error) {
        throw InputError("\"" + name + "\": " + error.what());
      }
      const bool differentiable = inputs::is_differentiable(inputs::dtype_named(tensor->dtype));
      if (tensor->requires_grad.value_or(false) && !differentiable) {
        throw InputError("\"" + name + "\" is " + tensor->dtype + ", which cannot require a gradient.");
      }
      if (tensor->requires_grad.value_or(false) && in_place && !no_grad && bound.warnings.empty()) {
        bound.warnings.push_back(protocol::Warning("autograd off",
                                                   "requires_grad has no effect on an in-place or out= call",
                                                   "leave it out")
                                     .text());
      }
      const bool by_default = differentiable && takes_gradient(op, name) &&
                              std::none_of(parameters.begin(), parameters.end(), is_this);
      // Autograd being off does not clear a weight's flag, which matmul reads to choose its kernel.
      tensor->requires_grad = !in_place && tensor->requires_grad.value_or(by_default && !no_grad);
    }
  }
}

BoundCase bind_calls(const std::string& op_name, spec::Calls calls, const spec::Case& c,
                     const BuildOptions& options) {
  auto bound = find_operator(op_name, std::move(calls));
  const auto& op = bound.overload != nullptr ? bound.overload->handle.operator_name().name : op_name;
  if (bound.overload != nullptr) {
    make_valid(op, bound.input, options.seed);
    place_factory(bound, options.device);
    if (options.reference) keep_meaning_in_float64(op, bound.input);
  }
  bound.grad_mode = !options.no_grad && !bound.signature().in_place;
  settle_tensors(bound, bound.build, op, c, options.no_grad);
  settle_tensors(bound, bound.input, op, c, options.no_grad);
  return bound;
}

}  // namespace

std::vector<spec::Tensor*> BoundCase::tensors() {
  std::vector<spec::Tensor*> all;
  for (auto* values : {&input, &build}) {
    for (auto& item : values->items) std::ranges::copy(tensors_of(item.second), std::back_inserter(all));
  }
  return all;
}

BoundCase bind_case(const spec::Case& c, const BuildOptions& options) {
  auto calls = spec::parse_calls(c.config);
  if (hosted::is_problem(c)) calls.input = spec::read_call(hosted::problem_input(c, options.seed));
  try {
    ScalarDrawer drawer(c, options.seed);
    drawer.draw(calls.build);
    drawer.draw(calls.input);
    if (c.op_name == c.baseline_op()) return bind_calls(c.op_name, std::move(calls), c, options);
    number_tensors(calls);
    auto baseline = bind_calls(c.baseline_op(), calls, c, options);
    auto bound = bind_calls(c.op_name, std::move(calls), c, options);
    copy_inputs(baseline, bound);
    return bound;
  } catch (const InputError& error) {
    refuse_case(c, error.what());
  }
}

void refuse_case(const spec::Case& c, std::string_view why) {
  const bool named = c.origin.find(c.op_name) != std::string::npos || why.starts_with("unknown operator");
  throw InputError((c.origin.empty() ? "" : c.origin + ": ") + (named ? "" : c.op_name + ": ") +
                   std::string(why));
}

}  // namespace opbench::ops
