#include "ops/catalog/overload_choice.h"

#include <torch/csrc/jit/frontend/function_schema_parser.h>

#include <algorithm>

#include "text/error.h"
#include "text/strings.h"

namespace opbench::ops {
namespace {

const Overload* find_overload(const std::string& name, const std::string& overload_name) {
  for (const auto& overload : overloads_of(name)) {
    if (overload.handle.operator_name().overload_name == overload_name) return &overload;
  }
  return nullptr;
}

c10::FunctionSchema read_schema(const std::string& text) {
  try {
    return torch::jit::parseSchema(text);
  } catch (const std::exception&) {
    throw InputError("its build argument is not a schema: \"" + text + "\".");
  }
}

/// An older PyTorch may have had other parameters, so positional arguments take their names from its schema.
void name_arguments(const c10::FunctionSchema& old, const Overload& current, spec::Call& input) {
  if (input.args.size() > old.arguments().size()) return;
  for (std::size_t i = 0; i < input.args.size(); ++i) {
    if (!current.handle.schema().argumentIndexWithName(old.arguments()[i].name())) return;
  }
  for (std::size_t i = 0; i < input.args.size(); ++i) {
    input.kwargs.emplace_back(old.arguments()[i].name(), std::move(input.args[i]));
  }
  input.args.clear();
}

void follow_schema(const std::string& text, DispatcherName& name, spec::Call& input) {
  const auto schema = read_schema(text);
  if (schema.name() != name.name ||
      name.overload.value_or(schema.overload_name()) != schema.overload_name()) {
    throw InputError("its build argument is the schema of another operator, " +
                     c10::toString(schema.operator_name()) + ".");
  }
  // An overload that has since been renamed is found again by its arguments.
  if (const auto* overload = find_overload(name.name, schema.overload_name())) {
    choose_overload(name, schema.overload_name());
    name_arguments(schema, *overload, input);
  }
}

[[noreturn]] void refuse_overload_name(const DispatcherName& name) {
  std::vector<std::string> known;
  for (const auto& overload : overloads_of(name.name)) known.push_back(overload.name);
  throw InputError("there is no overload \"" + *name.overload + "\". It has " + text::join(known, ", ") +
                   ".");
}

}  // namespace

Choice choose(DispatcherName name, const spec::Call& build, spec::Call input) {
  if (!build.args.empty() || !build.kwargs.empty()) {
    const auto* schema =
        build.args.size() == 1 && build.kwargs.empty() ? as<std::string>(build.args[0]) : nullptr;
    if (schema == nullptr)
      throw InputError("a function's only build argument is its schema. Move the rest to \"input\".");
    follow_schema(*schema, name, input);
  }
  const auto* only = name.overload ? find_overload(name.name, *name.overload) : nullptr;
  if (name.overload && only == nullptr) refuse_overload_name(name);

  Choice best;
  int least_cost = 0;
  std::vector<std::pair<const Overload*, std::string>> refusals;
  for (const auto& overload : overloads_of(name.name)) {
    if (only != nullptr && &overload != only) continue;
    auto result = bind_call(overload.signature, input, name.style);
    if (auto* mismatch = std::get_if<Mismatch>(&result)) {
      refusals.emplace_back(&overload, std::move(mismatch->why));
    } else if (auto& binding = std::get<Binding>(result);
               best.overload == nullptr || binding.cost < least_cost) {
      best = {&overload, std::move(binding.values)};
      least_cost = binding.cost;
    }
  }
  if (best.overload != nullptr) return best;
  std::string message = "the arguments fit no overload:";
  for (const auto& [overload, why] : refusals) message += "\n  " + overload->schema + "\n      " + why;
  throw InputError(message);
}

}  // namespace opbench::ops
