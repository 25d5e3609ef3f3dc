#include "ops/catalog/names.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "ops/catalog/catalog.h"
#include "ops/torch_names/wrapper.h"
#include "spec/case/python_name.h"
#include "text/suggest.h"

namespace opbench::ops {
namespace {

struct PythonModule {
  std::string_view prefix, dispatcher_prefix;
};

constexpr std::string_view method_prefix = "torch.Tensor.";
constexpr std::array<PythonModule, 7> python_modules = {{{"torch.linalg.", "aten::linalg_"},
                                                         {"torch.fft.", "aten::fft_"},
                                                         {"torch.special.", "aten::special_"},
                                                         {"torch.sparse.", "aten::_sparse_"},
                                                         {"torch.", "aten::"},
                                                         {method_prefix, "aten::"},
                                                         {"torch._C._nn.", "aten::"}}};

/// Python gives these a number as a 0-dim tensor, and so never reaches their Scalar overloads.
bool wraps_numbers(std::string name) {
  static const std::set<std::string> names = {
      "aten::add", "aten::sub",    "aten::subtract",    "aten::mul",          "aten::multiply",
      "aten::div", "aten::divide", "aten::true_divide", "aten::floor_divide", "aten::copy"};
  if (name.ends_with('_')) name.pop_back();
  return names.contains(name);
}

std::optional<DispatcherName> read_python_name(const std::string& op_name) {
  if (const auto target = python::builtin_target(op_name)) return DispatcherName{*target};
  for (const auto& [prefix, dispatcher_prefix] : python_modules) {
    if (!op_name.starts_with(prefix) || op_name.find('.', prefix.size()) != std::string::npos) continue;
    return DispatcherName{std::string(dispatcher_prefix) + op_name.substr(prefix.size()),
                          std::nullopt,
                          {.spread_list = true, .method = prefix == method_prefix}};
  }
  return std::nullopt;
}

/// "aten::add.Tensor", "torch.ops.aten.add.Tensor", or "aten.add.Tensor" as exported graphs print it.
std::optional<DispatcherName> read_schema_name(std::string text) {
  constexpr std::string_view ops_prefix = "torch.ops.";
  if (text.starts_with(ops_prefix)) text.erase(0, ops_prefix.size());
  if (text.find("::") == std::string::npos) {
    const auto dot = text.find('.');
    if (dot == std::string::npos) return std::nullopt;
    text.replace(dot, 1, "::");
  }
  const auto dot = text.find('.');
  DispatcherName name{text.substr(0, dot), std::nullopt, {.positional_keywords = true}};
  if (dot != std::string::npos) choose_overload(name, text.substr(dot + 1));
  return name;
}

/// How the same name would be written to mean Python code.
std::string python_form(std::string op_name) {
  // torch.Tensor is no module, so its methods are attributes of torch.
  const auto dot = op_name.starts_with(method_prefix) ? op_name.find('.') : op_name.rfind('.');
  if (dot != std::string::npos) op_name[dot] = ':';
  return " For Python's own, write " +
         (spec::python_name(op_name) ? "\"" + op_name + "\"." : "FILE.py:NAME, MODULE:NAME or a lambda.");
}

}  // namespace

std::optional<DispatcherName> find_dispatcher_name(const std::string& op_name) {
  auto name = read_python_name(op_name);
  if (!name) name = read_schema_name(op_name);
  if (!name || overloads_of(name->name).empty()) return std::nullopt;
  name->style.numbers_as_tensors |= wraps_numbers(name->name);
  return name;
}

void choose_overload(DispatcherName& name, std::string overload) {
  name.overload = overload == "default" ? "" : std::move(overload);
  name.style.numbers_as_tensors = name.style.none_as_tensor = true;
}

std::string python_name(const std::string& name) {
  for (const auto& [prefix, dispatcher_prefix] : python_modules) {
    if (name.starts_with(dispatcher_prefix))
      return std::string(prefix) + name.substr(dispatcher_prefix.size());
  }
  auto dotted = name;
  return "torch.ops." + dotted.replace(name.find("::"), 2, ".");
}

std::string unknown_operator(const std::string& op_name) {
  auto candidates = registered_names();
  for (auto& name : python::names()) candidates.push_back(std::move(name));
  for (const auto& name : dispatcher_names()) {
    const auto base = name.substr(name.find("::") + 2);
    candidates.push_back(name);
    candidates.push_back(python_name(name));
    if (!name.starts_with("aten::")) continue;
    if (op_name.starts_with(method_prefix)) candidates.push_back(std::string(method_prefix) + base);
    if (op_name.starts_with("torch.ops.")) candidates.push_back("torch.ops.aten." + base);
  }
  std::string advice = text::did_you_mean(op_name, candidates);
  const auto ending = "." + op_name.substr(op_name.find_last_of(".:") + 1);
  const auto namesake = std::find_if(candidates.begin(), candidates.end(),
                                     [&](const auto& name) { return name.ends_with(ending); });
  if (advice.empty() && namesake != candidates.end()) advice = " Did you mean \"" + *namesake + "\"?";
  if (advice.empty())
    advice = " `opbench ops` lists them, and --load adds those of a library or a Python file.";
  return "unknown operator \"" + op_name + "\"." + advice + python_form(op_name);
}

}  // namespace opbench::ops
