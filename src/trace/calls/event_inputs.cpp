#include "trace/calls/event_inputs.h"

#include <cmath>

#include "text/strings.h"
#include "trace/read/dtypes.h"
#include "trace/read/numbers.h"
#include "trace/read/values.h"

namespace opbench::trace {
namespace {

/// How far an input is from what a parameter takes.
enum Misfit : int { exact = 0, slight = 1, large = 2, defaulted = 4, impossible = 1 << 20 };

Misfit scalar_misfit(const Json& value, std::string_view type) {
  if (type == "Scalar" || value.is_null()) return slight;
  if (value.is_boolean() != (type == "bool")) return impossible;
  if (type == "float") return value.is_number_integer() ? large : exact;
  const bool number = type != "str" && type != "Device" && type != "Generator" && type != "Dimname";
  return number && (value.is_boolean() || value.is_number_integer()) ? exact : impossible;
}

Misfit misfit(const EventInput& input, const Parameter& parameter) {
  const std::string_view type = parameter.item_type();
  const bool tensor = type == "Tensor";
  if (input.type.empty()) {
    if (parameter.is_optional()) return exact;
    // A list of numbers is kept unless it is very long, and a string never is, as in conv2d's padding="same".
    if (parameter.is_list()) return tensor ? slight : large;
    if (tensor) return large;  // An undefined tensor.
    return type == "Scalar" || type == "int" || type == "SymInt" || type == "float" || type == "bool"
               ? impossible
               : slight;
  }
  if (input.type == "TensorList") return tensor && parameter.is_list() ? exact : impossible;
  if (input.type == "Scalar")
    return tensor || parameter.is_list() ? impossible : scalar_misfit(printed_value(input.value), type);
  if (input.type == "ScalarList") {
    const Json items = printed_value(input.value);
    if (!parameter.is_list()) return impossible;
    if (items.empty() || !items.is_array()) return tensor ? slight : exact;
    return tensor ? impossible : scalar_misfit(items[0], type);
  }
  if (recorded_dtype(input.type) != nullptr) return tensor && !parameter.is_list() ? exact : impossible;
  return large;  // Old files name other types, such as "GenericList", and have no values for them.
}

/// Old files give a number the name of its own type, which would otherwise pass for the dtype of a tensor.
std::string current_name(std::string type) {
  return type == "Int" || type == "Double" || type == "Bool" ? "Scalar" : std::move(type);
}

}  // namespace

std::vector<EventInput> event_inputs(const Timeline& timeline, const Span& span) {
  if (span.details == 0) return {};
  const Json details = Json::parse(timeline.names[span.details], nullptr, false);
  const Json dims = Json::parse(timeline.names[span.shapes], nullptr, false);
  const Json &types = item_or_null(details, 0), &strides = item_or_null(details, 1),
             &values = item_or_null(details, 2);
  const auto text = [](const Json& json) {
    return json.is_string() ? json.get<std::string>() : std::string();
  };
  std::vector<EventInput> inputs;
  for (std::size_t i = 0; types.is_array() && i < types.size(); ++i)
    inputs.push_back({current_name(text(types[i])), text(item_or_null(values, i)), item_or_null(dims, i),
                      item_or_null(strides, i)});
  return inputs;
}

Json printed_value(std::string_view text) {
  if (text == "True" || text == "False") return text == "True";
  if (text.starts_with('[') && text.ends_with(']')) {
    Json items = Json::array();
    for (const std::string_view item : split_outer(text.substr(1, text.size() - 2)))
      items.push_back(item.starts_with('[') ? Json() : printed_value(item));
    return items;
  }
  if (const auto integer = to_integer(text); integer && text.find('.') == std::string_view::npos)
    return *integer;
  const auto real = text::to_number<double>(text);
  if (!real) return {};
  return std::isfinite(*real) ? Json(*real) : Json(std::string(text));
}

const std::string* best_overload(const std::vector<std::string>& schemas,
                                 const std::vector<EventInput>& inputs) {
  const std::string* best = nullptr;
  std::int64_t least = impossible;
  for (const std::string& schema : schemas) {
    const std::vector<Parameter> parameters = parameters_of(schema);
    if (parameters.size() < inputs.size()) continue;
    std::int64_t total = 0;
    // An event lists every argument, but an older PyTorch may have had fewer.
    for (std::size_t i = 0; i < parameters.size(); ++i)
      total += i < inputs.size()             ? misfit(inputs[i], parameters[i])
               : parameters[i].default_value ? defaulted
                                             : impossible;
    if (total >= least) continue;
    least = total;
    best = &schema;
  }
  return best;
}

}  // namespace opbench::trace
