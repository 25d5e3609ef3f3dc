#include "ops/catalog/catalog.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <unordered_map>

#include "ops/hosted/cases.h"
#include "ops/models/libtorch_by_name.h"
#include "ops/models/models.h"
#include "ops/torch_names/wrapper.h"
#include "spec/case/python_name.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::ops {
namespace {

struct Family {
  std::vector<c10::OperatorName> members;
  std::optional<std::vector<Overload>> overloads;  ///< Read when first asked for.
};

struct Catalog {
  std::unordered_map<std::string, Family> families;
  std::vector<Operator> operators = models::operators();
  std::map<std::string, Registered> parsed;
};

Catalog& catalog() {
  // Never destroyed: it holds functions of libraries that may have run their own destructors by then.
  static auto* const instance = new Catalog;
  return *instance;
}

std::unordered_map<std::string, Family>& families() {
  auto& families = catalog().families;
  if (families.empty()) {
    for (const auto& name : c10::Dispatcher::singleton().getAllOpNames())
      families[name.name].members.push_back(name);
  }
  return families;
}

std::vector<Overload> read_overloads(const std::vector<c10::OperatorName>& names) {
  std::vector<Overload> overloads;
  for (const auto& name : names) {
    if (const auto handle = c10::Dispatcher::singleton().findSchema(name)) {
      const auto& schema = handle->schema();
      overloads.push_back({*handle, signature_of(schema), c10::toString(name), text::concat(schema)});
    }
  }
  std::sort(overloads.begin(), overloads.end(), [](const Overload& a, const Overload& b) {
    const auto a_size = a.signature.parameters.size(), b_size = b.signature.parameters.size();
    return a_size != b_size ? a_size < b_size : a.name < b.name;
  });
  return overloads;
}

/// An exception cannot leave a library's initialiser, so its operators are checked once it has loaded.
void check_registered(const Operator& op) {
  const auto names = registered_names();
  if (std::count(names.begin(), names.end(), op.name) > 1 || python::find_wrapper(op.name) != nullptr ||
      !overloads_of(op.name).empty()) {
    throw InputError("another operator already has this name.");
  }
  if (!op.prepare) throw InputError("it has no prepare function.");
  find_registered(op.name);
}

void open_library(const std::string& path) {
  // Given a bare file name, dlopen would search the system's folders and not this one.
  const auto file = std::filesystem::exists(path) ? std::filesystem::absolute(path).string() : path;
  models::load_libtorch();
  if (dlopen(file.c_str(), RTLD_NOW) == nullptr) {
    const std::string reason = dlerror();
    const bool mismatched =
        reason.find("undefined symbol") != std::string::npos || reason.find("libtorch_") != std::string::npos;
    throw InputError("cannot load " + path + ": " + reason +
                     (mismatched ? ". Was it built for this version of PyTorch, and without Python?" : ""));
  }
}

}  // namespace

const std::vector<Overload>& overloads_of(const std::string& name) {
  static const std::vector<Overload> none;
  const auto found = families().find(name);
  if (found == families().end()) return none;
  auto& [members, overloads] = found->second;
  if (!overloads) overloads = read_overloads(members);
  return *overloads;
}

std::vector<std::string> dispatcher_names() {
  std::vector<std::string> names;
  for (const auto& family : families()) names.push_back(family.first);
  std::sort(names.begin(), names.end());
  return names;
}

const Registered* find_registered(const std::string& name) {
  static const Registered python_code{
      {.build = "...", .input = "..."}, {.variadic = true}, {.variadic = true}};
  if (spec::python_name(name)) return &python_code;
  auto& parsed = catalog().parsed;
  if (const auto found = parsed.find(name); found != parsed.end()) return &found->second;
  for (const auto& op : catalog().operators) {
    if (op.name != name) continue;
    Registered registered{op, typed_signature(op.build), typed_signature(op.input)};
    return &parsed.emplace(name, std::move(registered)).first->second;
  }
  return nullptr;
}

std::vector<std::string> registered_names() {
  std::vector<std::string> names;
  for (const auto& op : catalog().operators) names.push_back(op.name);
  return names;
}

void load_library(const std::string& path) {
  const auto known = catalog().operators.size();
  spec::is_python_file(path) ? hosted::load_file(path) : open_library(path);
  catalog().families.clear();
  for (auto i = known; i < catalog().operators.size(); ++i) {
    try {
      check_registered(catalog().operators[i]);
    } catch (const InputError& error) {
      throw InputError(path + ": operator \"" + catalog().operators[i].name + "\": " + error.what());
    }
  }
}

}  // namespace opbench::ops

bool opbench::register_operator(Operator op) {
  ops::catalog().operators.push_back(std::move(op));
  return true;
}
