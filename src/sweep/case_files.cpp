#include "sweep/case_files.h"

#include <fstream>
#include <set>

#include "os/output.h"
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

std::vector<std::string> file_names(const spec::Case& c) {
  const spec::Calls calls = spec::parse_calls(c.config);
  std::vector<std::string> names;
  for (const spec::Call* call : {&calls.build, &calls.input}) {
    for (const auto& argument : call->args) add_file_names(argument, call == &calls.build, names);
    for (const auto& [name, argument] : call->kwargs) add_file_names(argument, call == &calls.build, names);
  }
  return names;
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
  for (const std::string& name : file_names(c)) {
    const auto [entry, is_new] = known_.try_emplace(std::filesystem::path(c.directory) / name);
    if (is_new) entry->second = hash_of_file(entry->first);
    if (entry->second) files[name] = *entry->second;
  }
  return files;
}

void protect_inputs(const spec::Sweep& sweep, const client::WorkerOptions& worker) {
  std::set<std::filesystem::path> files(worker.setup.libraries.begin(), worker.setup.libraries.end());
  files.insert(worker.program);
  for (const auto next = sweep.cases(); const auto c = next();)
    for (const std::string& name : file_names(*c)) files.insert(std::filesystem::path(c->directory) / name);
  for (const auto& file : files) os::protect_input(file);
}

}  // namespace opbench::sweep
