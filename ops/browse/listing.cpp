#include "ops/browse/listing.h"

#include <fnmatch.h>

#include <algorithm>

#include "ops/catalog/catalog.h"
#include "ops/catalog/names.h"
#include "ops/torch_names/wrapper.h"
#include "text/error.h"
#include "text/pattern.h"

namespace opbench::ops {
namespace {

/// People write both "conv.*d" and "conv*d", so a name may match either way.
class NamePattern {
 public:
  explicit NamePattern(const std::string& pattern) : shell_('*' + pattern + '*') {
    try {
      regex_.emplace(pattern, /*ignore_case=*/true);
    } catch (const InputError&) {
      regex_.reset();  // "*norm" is only a shell pattern.
    }
  }

  bool matches(const std::string& name) const {
    return fnmatch(shell_.c_str(), name.c_str(), FNM_CASEFOLD) == 0 || (regex_ && regex_->found_in(name));
  }

 private:
  std::string shell_;
  std::optional<text::Pattern> regex_;
};

std::string call_syntax(const std::string& name, const std::string& build, const std::string& input) {
  return name + (build.empty() ? "" : "(" + build + ")") + "(" + input + ")";
}

void add_python_entries(const std::string& name, std::vector<protocol::OperatorEntry>& entries) {
  if (const auto* wrapper = python::find_wrapper(name)) {
    entries.push_back(
        {.name = name, .schema = call_syntax(name, wrapper->build_parameters(), wrapper->input)});
    return;
  }
  const auto target = python::builtin_target(name).value();
  for (const auto& overload : overloads_of(target)) {
    if (!overload.signature.has_out()) entries.push_back({.name = name, .schema = overload.schema});
  }
}

}  // namespace

std::vector<protocol::OperatorEntry> list_operators(const std::string& pattern) {
  const NamePattern wanted(pattern);
  std::vector<protocol::OperatorEntry> entries;
  for (const auto& name : dispatcher_names()) {
    const bool all = wanted.matches(name) || wanted.matches(python_name(name));
    for (const auto& overload : overloads_of(name)) {
      if (!all && !wanted.matches(overload.name)) continue;
      entries.push_back({name, overload.handle.operator_name().overload_name, overload.schema});
    }
  }
  for (const auto& name : python::names()) {
    if (wanted.matches(name)) add_python_entries(name, entries);
  }
  for (const auto& name : registered_names()) {
    const auto& op = find_registered(name)->op;
    if (wanted.matches(name))
      entries.push_back({.name = name, .schema = call_syntax(name, op.build, op.input)});
  }
  if (const auto name = entries.empty() ? find_dispatcher_name(pattern) : std::nullopt) {
    return list_operators("^" + name->name + "$");
  }
  if (entries.empty()) throw InputError(unknown_operator(pattern));
  std::stable_sort(entries.begin(), entries.end(),
                   [](const auto& a, const auto& b) { return a.name < b.name; });
  return entries;
}

}  // namespace opbench::ops
