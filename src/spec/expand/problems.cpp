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

/// Python's code without its comments and strings.
std::string without_text(std::string_view source) {
  std::string code;
  while (!source.empty()) {
    const char c = source.front();
    std::size_t length = 1;
    if (c == '#') {
      length = source.find('\n');
    } else if (c == '"' || c == '\'') {
      const std::string quote(source.starts_with(std::string(3, c)) ? 3 : 1, c);
      for (length = quote.size(); length < source.size() && !source.substr(length).starts_with(quote);)
        length += source[length] == '\\' ? 2 : 1;
      length += quote.size();
    } else {
      code += c;
    }
    source.remove_prefix(std::min(length, source.size()));
  }
  return code;
}

/// Python's statements, each with its indentation, and with no = left inside brackets.
std::vector<std::string> statements_in(std::string_view source) {
  std::string code = without_text(source);
  int depth = 0;
  for (char& c : code) {
    depth += static_cast<int>(c == '(' || c == '[' || c == '{') -
             static_cast<int>(c == ')' || c == ']' || c == '}');
    if (depth > 0 && (c == '\n' || c == '=')) c = ' ';
  }
  return text::split(code, '\n');
}

/// The names that statements with no indentation assign: "N = 64", "h, w = 8, 8", "M = N = 4096".
std::set<std::string> assigned_globals(std::string_view source) {
  std::set<std::string> names;
  for (const std::string& line : statements_in(source)) {
    if (line.starts_with(' ') || line.starts_with('\t') || line.starts_with("def ")) continue;
    for (std::string targets : text::split(line, ';')) {
      const auto sign = targets.rfind('=');
      if (sign == std::string::npos) continue;
      targets.resize(sign);
      std::ranges::replace_if(
          targets, [](char c) { return c == '=' || c == ':' || c == '(' || c == ')'; }, ',');
      for (const std::string& name : text::split(targets, ',')) names.emplace(text::trim(name));
    }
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
