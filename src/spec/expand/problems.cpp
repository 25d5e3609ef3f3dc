#include "spec/expand/problems.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "spec/case/python_name.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::spec {
namespace {

std::vector<std::filesystem::path> python_files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    // Editors and macOS leave hidden copies, and __init__.py is no problem.
    const std::string name = entry.path().filename();
    if (is_python_file(name) && !name.starts_with('.') && !name.starts_with("__"))
      files.push_back(entry.path());
  }
  if (error) throw InputError(folder.string() + ": " + error.message() + ".");
  std::ranges::sort(files, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return files;
}

/// The names on the left of the lines that are not indented: "N = 64", "h, w = 8, 8", "M = N = 4096".
std::set<std::string> assigned_globals(std::string_view source) {
  std::set<std::string> names;
  for (std::string line : text::split(source, '\n')) {
    if (line.starts_with(' ') || line.starts_with('\t')) continue;
    line = line.substr(0, line.find_first_of("([{#\"'"));
    const auto sign = line.rfind('=');
    if (sign == std::string::npos) continue;
    line.resize(sign);
    std::ranges::replace_if(line, [](char c) { return c == '=' || c == ':'; }, ',');
    for (const std::string& name : text::split(line, ',')) names.emplace(text::trim(name));
  }
  return names;
}

}  // namespace

std::vector<std::filesystem::path> problems_in(const std::filesystem::path& folder) {
  auto files = python_files_in(folder);
  if (files.empty())
    throw InputError(folder.string() +
                     " is a folder, and holds no KernelBench problem (.py). Name a config.");
  return files;
}

Json problem_config(const std::string& file_name, std::string_view source,
                    const std::vector<AxisOverride>& axes) {
  const auto sizes = assigned_globals(source);
  Json config = Json::object(), build = Json::object({{"problem", file_name}});
  for (const AxisOverride& axis : axes) {
    for (const std::string& name : axis.names) {
      if (!sizes.contains(name)) continue;
      config["axes"][text::join(axis.names, ",")] = axis.values;
      build[name] = "$" + name;
    }
  }
  config["build"] = Json::array({Json::object({{"kwargs", build}})});
  config["input"] = Json::array({Json::object({{"args", Json::array()}})});
  return Json::object({{file_name, Json::object({{"config", Json::array({config})}})}});
}

std::filesystem::path candidate_in(const std::filesystem::path& folder, const std::string& problem_name) {
  if (!is_python_file(problem_name))
    throw InputError("a folder holds candidates for KernelBench problems, and " + problem_name + " is none.");
  if (std::error_code absent; exists(folder / problem_name, absent)) return folder / problem_name;
  const std::string ending =
      "_problem_" + problem_name.substr(0, problem_name.find('_')) + "_sample_0_kernel.py";
  auto found = python_files_in(folder);
  std::erase_if(found, [&](const auto& file) { return !file.string().ends_with(ending); });
  if (found.size() > 1) {
    throw InputError(text::concat(found[0].filename().string(), " and ", found[1].filename().string(),
                                  " could both be for ", problem_name, ". Give each level a folder."));
  }
  return found.empty() ? folder / problem_name : found.front();
}

}  // namespace opbench::spec
