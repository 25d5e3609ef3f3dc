#include "spec/syntax/json_expression.h"

#include <algorithm>

#include "spec/case/field.h"

namespace opbench::spec {

Json JsonExpression::fill(const Variables& variables) const {
  if (formula) {
    try {
      return evaluate(*formula, variables);
    } catch (const InputError& error) {
      throw Fault(*source, "in " + shown(*source) + ": " + error.what());
    }
  }
  if (!composed) return *source;
  if (source->is_array()) {
    Json::array_t items;
    items.reserve(parts.size());
    for (const JsonExpression& part : parts) items.push_back(part.fill(variables));
    return items;
  }
  Json::object_t members;
  members.reserve(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) members.emplace_back(keys[i], parts[i].fill(variables));
  return members;
}

void JsonExpression::add(std::string key, JsonExpression part) {
  keys.push_back(std::move(key));
  parts.push_back(std::move(part));
}

JsonExpression compile_text(const Json& source, const std::vector<std::string>& axis_names) {
  const std::string& text = as_text(source);
  try {
    return {&source, parse_expression(text, axis_names)};
  } catch (const InputError& error) {
    throw Fault(source, "in " + shown(source) + ": " + error.what());
  }
}

JsonExpression compile_json(const Json& source, const std::vector<std::string>& axis_names) {
  if (source.is_string() && mentions_axis(as_text(source))) return compile_text(source, axis_names);
  JsonExpression compiled{.source = &source, .composed = true};
  if (source.is_array()) {
    for (const Json& item : as_list(source)) compiled.parts.push_back(compile_json(item, axis_names));
  } else if (source.is_object()) {
    for (const auto& [key, value] : as_object(source)) {
      compiled.add(key, is_note(key) ? JsonExpression{&value} : compile_json(value, axis_names));
    }
  }
  if (std::ranges::all_of(compiled.parts, &JsonExpression::constant)) return {&source};
  return compiled;
}

}  // namespace opbench::spec
