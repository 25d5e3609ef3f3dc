#include "trace/calls/schema.h"

#include "trace/read/values.h"

namespace opbench::trace {

std::vector<Parameter> parameters_of(std::string_view schema) {
  const std::size_t open = schema.find('(') + 1, close = schema.rfind(") ->");
  std::vector<Parameter> parameters;
  for (const std::string_view text : split_outer(schema.substr(open, close - open))) {
    if (text == "*") continue;
    const std::size_t equals = text.find('=');
    const std::string_view declaration = text.substr(0, equals);
    const std::size_t space = declaration.rfind(' ');
    Parameter& parameter =
        parameters.emplace_back(Parameter{declaration.substr(0, space), declaration.substr(space + 1)});
    if (equals != std::string_view::npos) parameter.default_value = text.substr(equals + 1);
  }
  return parameters;
}

}  // namespace opbench::trace
