#include "spec/case/python_name.h"

#include <algorithm>
#include <cctype>

#include "text/strings.h"

namespace opbench::spec {
namespace {

/// "name" or "package.module.name". Python also allows letters beyond ASCII.
bool is_dotted_name(std::string_view name) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; };
  return !name.empty() && std::ranges::all_of(text::split(name, '.'), [&](const std::string& part) {
    return !part.empty() && std::ranges::all_of(part, is_letter);
  });
}

}  // namespace

std::optional<PythonName> python_name(std::string_view op_name) {
  using enum PythonName::Form;
  const auto colon = op_name.rfind(':');
  const bool has_colon = colon != std::string_view::npos;
  for (const std::string_view start : {"lambda ", "lambda:", "lambda*"}) {
    if (op_name.starts_with(start) && !op_name.starts_with("lambda::") && has_colon)
      return PythonName{lambda, std::string(op_name), ""};
  }
  if (is_python_file(op_name)) return PythonName{problem, std::string(op_name), ""};
  if (!has_colon) return std::nullopt;
  const std::string source(op_name.substr(0, colon)), attribute(op_name.substr(colon + 1));
  if (!is_dotted_name(attribute)) return std::nullopt;
  if (is_python_file(source)) return PythonName{file, source, attribute};
  if (is_dotted_name(source)) return PythonName{module, source, attribute};
  return std::nullopt;
}

bool needs_python(const Case& c) {
  return (c.settings.compile && c.settings.compile->on) || python_name(c.op_name).has_value();
}

std::optional<std::filesystem::path> python_source(const Case& c) {
  auto name = python_name(c.op_name);
  if (!name || name->form == PythonName::Form::lambda) return std::nullopt;
  const std::filesystem::path folder = c.op_directory();
  if (name->form != PythonName::Form::module) return folder / name->source;
  std::ranges::replace(name->source, '.', '/');
  std::error_code absent;
  return is_directory(folder / name->source, absent) ? folder / name->source / "__init__.py"
                                                     : folder / (name->source + ".py");
}

}  // namespace opbench::spec
