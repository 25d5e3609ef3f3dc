#include "ops/plan.h"

#include <algorithm>

#include "ops/bind/bind.h"
#include "ops/catalog/names.h"
#include "ops/catalog/overload_choice.h"
#include "ops/rules/reference.h"
#include "ops/rules/special.h"
#include "ops/torch_names/wrapper.h"
#include "runtime/inputs/dtype.h"
#include "runtime/inputs/random.h"
#include "runtime/inputs/values.h"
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
    if (!random_) random_.emplace(seed_, spec::content_hash(case_.op_name, case_.config));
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
std::string unwrap(const python::Wrapper& wrapper, spec::Calls& calls) {
  const auto build = wrapper.build_parameters();
  python::Draft draft;
  draft.target = wrapper.target;
  draft.items = bind_or_refuse(python_signature(wrapper.input), calls.input, "input", wrapper.input).items;
  draft.dtype = first_floating_dtype(draft);
  for (auto& item : bind_or_refuse(python_signature(build), calls.build, "build", build).items) {
    draft.items.push_back(std::move(item));
  }
  wrapper.apply(draft);
  calls = {{}, {{}, std::move(draft.items)}};
  return draft.target;
}

Plan find_operator(std::string op_name, spec::Calls calls) {
  while (const auto* wrapper = python::find_wrapper(op_name)) op_name = unwrap(*wrapper, calls);
  Plan plan;
  plan.registered = find_registered(op_name);
  if (plan.registered != nullptr) {
    const auto& op = plan.registered->op;
    plan.build = bind_or_refuse(plan.registered->build, calls.build, "build", op.build);
    plan.input = bind_or_refuse(plan.registered->input, calls.input, "input", op.input);
    if (plan.build.find("dtype") != nullptr && !plan.build.given("dtype")) {
      plan.build.set("dtype", {first_floating_dtype(plan.input)});
    }
  } else if (auto name = find_dispatcher_name(op_name)) {
    auto choice = choose(std::move(*name), calls.build, std::move(calls.input));
    plan.overload = choice.overload;
    plan.input = std::move(choice.values);
  } else {
    throw InputError(unknown_operator(op_name));
  }
  return plan;
}

/// A factory such as torch.randn has no tensor to take its device from, and would run on the CPU.
void place_factory(Plan& plan, c10::Device device) {
  auto& items = plan.input.items;
  if (std::any_of(items.begin(), items.end(), [](auto& item) { return !tensors_of(item.second).empty(); }))
    return;
  const auto& parameters = plan.signature().parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].type.kind == Kind::device && is_none(items[i].second)) {
      items[i].second = {spec::Device{device.str()}};
    }
  }
}

void settle_tensors(Plan& plan, NamedValues& values, const std::string& op, const spec::Case& c,
                    bool no_grad) {
  const auto& parameters = plan.signature().parameters;
  const bool in_place = plan.signature().in_place;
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
      if (tensor->requires_grad.value_or(false) && in_place && !no_grad && plan.warnings.empty()) {
        plan.warnings.emplace_back(
            "autograd off: requires_grad has no effect on an in-place or out= call; leave it out");
      }
      const bool by_default = differentiable && takes_gradient(op, name) &&
                              std::none_of(parameters.begin(), parameters.end(), is_this);
      // Autograd being off does not clear a weight's flag, which matmul reads to choose its kernel.
      tensor->requires_grad = !in_place && tensor->requires_grad.value_or(by_default && !no_grad);
    }
  }
}

}  // namespace

Plan make_plan(const spec::Case& c, const BuildOptions& options) {
  auto calls = spec::parse_calls(c.config);
  try {
    ScalarDrawer drawer(c, options.seed);
    drawer.draw(calls.build);
    drawer.draw(calls.input);
    auto plan = find_operator(c.op_name, std::move(calls));
    const auto& op = plan.overload != nullptr ? plan.overload->handle.operator_name().name : c.op_name;
    if (plan.overload != nullptr) {
      make_valid(op, plan.input, options.seed);
      place_factory(plan, options.device);
      if (options.reference) keep_meaning_in_float64(op, plan.input);
    }
    plan.grad_mode = !options.no_grad && !plan.signature().in_place;
    settle_tensors(plan, plan.build, op, c, options.no_grad);
    settle_tensors(plan, plan.input, op, c, options.no_grad);
    return plan;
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
