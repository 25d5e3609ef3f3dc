#include "sweep/case_files.h"

#include <algorithm>
#include <fstream>
#include <set>

#include "os/output.h"
#include "spec/case/lookup_files.h"
#include "spec/case/python_name.h"
#include "text/hash.h"

namespace opbench::sweep {
namespace {

void add_file_names(const spec::Argument& argument, bool strings_too, std::vector<std::string>& names) {
  if (const auto* tensor = std::get_if<spec::Tensor>(&argument.value)) {
    if (const auto* file = std::get_if<spec::fill::File>(&tensor->fill)) names.push_back(file->path);
  } else if (const auto* list = std::get_if<spec::List>(&argument.value)) {
    for (const auto& item : list->items) add_file_names(item, strings_too, names);
  } else if (const auto* text = std::get_if<std::string>(&argument.value); text != nullptr && strings_too) {
    names.push_back(*text);
  }
}

/// Each name in a case that may be a file's, and where that file would be.
std::vector<std::pair<std::string, std::filesystem::path>> named_files(const spec::Case& c) {
  const spec::Calls calls = spec::parse_calls(c.config);
  std::vector<std::string> names;
  for (const spec::Call* call : {&calls.build, &calls.input}) {
    for (const auto& argument : call->args) add_file_names(argument, call == &calls.build, names);
    for (const auto& [name, argument] : call->kwargs) add_file_names(argument, call == &calls.build, names);
  }
  std::vector<std::pair<std::string, std::filesystem::path>> files;
  files.reserve(names.size());
  for (const std::string& name : names) files.emplace_back(name, std::filesystem::path(c.directory) / name);
  for (const auto& [key, argument] : calls.input.kwargs) {
    const auto* name = std::get_if<std::string>(&argument.value);
    if (name != nullptr && std::ranges::count(spec::lookup_file_keys, key) > 0)
      files.emplace_back(*name, spec::lookup_file_path(c.directory, *name));
  }
  if (const auto source = spec::python_source(c))
    files.emplace_back(spec::python_name(c.op_name)->source, *source);
  return files;
}

}  // namespace

std::optional<std::string> hash_of_file(const std::filesystem::path& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return {};
  std::ifstream file(path, std::ios::binary);
  if (!file) return {};
  const std::ranges::subrange bytes(std::istreambuf_iterator<char>(file), std::default_sentinel);
  return text::hexadecimal(text::stable_hash(bytes));
}

results::Files FileHashes::of(const spec::Case& c) {
  results::Files files;
  for (const auto& [name, path] : named_files(c)) {
    const auto [entry, is_new] = known_.try_emplace(path);
    if (is_new) entry->second = hash_of_file(entry->first);
    if (entry->second) files[name] = *entry->second;
  }
  return files;
}

void protect_inputs(const spec::Sweep& sweep, const client::WorkerOptions& worker) {
  std::set<std::filesystem::path> files(worker.setup.libraries.begin(), worker.setup.libraries.end());
  files.insert(worker.program);
  for (const auto next = sweep.cases(); const auto c = next();)
    for (const auto& named : named_files(*c)) files.insert(named.second);
  for (const auto& file : files) os::protect_input(file);
}

}  // namespace opbench::sweep
