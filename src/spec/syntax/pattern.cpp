#include "spec/syntax/pattern.h"

#include <algorithm>

#include "spec/case/field.h"

namespace opbench::spec {

Json Pattern::fill(const Variables& variables) const {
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
    for (const Pattern& part : parts) items.push_back(part.fill(variables));
    return items;
  }
  Json::object_t members;
  members.reserve(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) members.emplace_back(keys[i], parts[i].fill(variables));
  return members;
}

void Pattern::add(std::string key, Pattern part) {
  keys.push_back(std::move(key));
  parts.push_back(std::move(part));
}

Pattern make_formula(const Json& source, const std::vector<std::string>& axis_names) {
  const std::string& text = as_text(source);
  try {
    return {&source, parse_expression(text, axis_names)};
  } catch (const InputError& error) {
    throw Fault(source, "in " + shown(source) + ": " + error.what());
  }
}

Pattern make_pattern(const Json& source, const std::vector<std::string>& axis_names) {
  if (source.is_string() && mentions_axis(as_text(source))) return make_formula(source, axis_names);
  Pattern pattern{.source = &source, .composed = true};
  if (source.is_array()) {
    for (const Json& item : as_list(source)) pattern.parts.push_back(make_pattern(item, axis_names));
  } else if (source.is_object()) {
    for (const auto& [key, value] : as_object(source)) {
      pattern.add(key, is_note(key) ? Pattern{&value} : make_pattern(value, axis_names));
    }
  }
  if (std::ranges::all_of(pattern.parts, &Pattern::constant)) return {&source};
  return pattern;
}

}  // namespace opbench::spec
