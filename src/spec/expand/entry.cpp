#include "spec/expand/entry.h"

#include <algorithm>

#include "spec/case/call.h"
#include "spec/case/field.h"

namespace opbench::spec {
namespace {

/// Counts from the end if `index` is negative, as Python does.
Json& item_at(Json* list, std::int64_t index, const Json& rule, const std::string& what) {
  const auto size = list != nullptr && list->is_array() ? static_cast<std::int64_t>(list->size()) : 0;
  if (index < -size || index >= size) {
    throw Fault(rule,
                what + " has no item " + std::to_string(index) + ": it has " + std::to_string(size) + ".");
  }
  return (*list)[static_cast<std::size_t>(index < 0 ? index + size : index)];
}

Json* member(Json& object, std::string_view key) { return const_cast<Json*>(find_field(object, key)); }

}  // namespace

class Entry::Compiler {
 public:
  Compiler(Entry& entry, const std::vector<std::string>& axis_names, const std::string& side, bool macros)
      : entry_(entry), names_(axis_names), side_(side), macros_(macros) {}

  JsonExpression call(const Json& source) {
    side_ == "input" ? check_keys(source, {"args", "kwargs", "count", "flops", "bytes"})
                     : check_keys(source, {"args", "kwargs"});
    JsonExpression compiled{.source = &source, .composed = true};
    for (const auto& [key, value] : as_object(source)) {
      compiled.add(key, key == "count" || key == "flops" || key == "bytes" ? compile_json(value, names_)
                                                                           : JsonExpression{&value});
    }
    // Ranges in args vary more slowly than those in kwargs, whichever comes first in the file.
    for (const std::string_view key : {"args", "kwargs"}) {
      const std::size_t at = std::ranges::find(compiled.keys, key) - compiled.keys.begin();
      if (at == compiled.keys.size()) continue;
      const Json& value = *compiled.parts[at].source;
      path_ = {at};
      compiled.parts[at] =
          key == "kwargs" && value.is_object() ? keywords(value) : argument(value, key == "args");
    }
    return compiled;
  }

 private:
  JsonExpression child(const JsonExpression& parent, const Json& value) {
    path_.push_back(parent.parts.size());
    JsonExpression compiled = argument(value);
    path_.pop_back();
    return compiled;
  }

  JsonExpression keywords(const Json& source) {
    JsonExpression compiled{.source = &source, .composed = true};
    for (const auto& [key, value] : as_object(source)) {
      compiled.add(key, is_note(key, value) ? JsonExpression{&value} : child(compiled, value));
    }
    return compiled;
  }

  JsonExpression argument(const Json& source, bool must_be_list = false) {
    if (source.is_object() && !must_be_list) return typed(source);
    if (!source.is_array()) return compile_json(source, names_);
    JsonExpression compiled{.source = &source, .composed = true};
    for (const Json& item : as_list(source)) compiled.parts.push_back(child(compiled, item));
    return compiled;
  }

  JsonExpression typed(const Json& source) {
    const Json* given = find_field(source, "type");
    const bool from_axis = given != nullptr && given->is_string() && mentions_axis(as_text(*given));
    const std::string_view type = from_axis ? "" : read_type(source);
    const bool is_list = type == "genericlist" || type == "tuple" || type == "list";
    const auto ranged = marked(source, "__range__", type), listed = marked(source, "__list__", type);
    JsonExpression compiled{.source = &source, .composed = true};
    for (const auto& [key, value] : as_object(source)) {
      if (key == "__range__" || key == "__list__") continue;
      if (key == "__copy__") {
        copies(value, type);
      } else if (key == "value" && is_list && listed.empty()) {
        compiled.add(key, child(compiled, value));
      } else if (std::ranges::count(ranged, key) > 0) {
        compiled.add(key, range(key, value, type));
      } else if (std::ranges::count(listed, key) > 0) {
        compiled.add(key, vary(value, read_choices(value, names_)));
      } else {
        // With no axes, a "$" in a string is what it was to PARAM.
        const bool verbatim = is_note(key) || (type == "str" && names_.empty() &&
                                               !mentions_axis(to_line(value), device_variable));
        compiled.add(key, verbatim ? JsonExpression{&value} : compile_json(value, names_));
      }
    }
    return compiled;
  }

  void need_macros(const Json& where, const std::string& macro) const {
    if (macros_) return;
    throw Fault(where, macro + " needs \"" + side_ +
                           R"(_iterator": "RangeConfigIterator" beside the operator's "config".)");
  }

  /// The fields that `macro` names.
  std::vector<std::string_view> marked(const Json& source, const std::string& macro,
                                       std::string_view type) const {
    const Json* list = find_field(source, macro);
    if (list == nullptr) return {};
    need_macros(*list, macro);
    std::vector<std::string_view> fields;
    for (const Json& name : as_list(*list)) {
      fields.push_back(type == "tensor" ? as_choice(name, "field", {"shape", "stride", "dtype"})
                                        : as_choice(name, "field", {"value"}));
      require_field(source, fields.back());
    }
    return fields;
  }

  JsonExpression vary(const Json& source, AxisValues axis) {
    const std::size_t variable = names_.size() + entry_.ranges_.dimensions();
    entry_.ranges_.add(std::move(axis));
    return {&source, Expression{.operation = Expression::Operation::variable, .variable = variable}};
  }

  JsonExpression range(const std::string& key, const Json& value, std::string_view type) {
    if (type == "float" || type == "double") {
      throw Fault(value, R"(__range__ cannot step through real numbers. List them under "axes".)");
    }
    if (type == "int" || type == "long") return vary(value, read_range(value));
    if (key != "shape" && key != "stride") return vary(value, read_choices(value, names_));
    JsonExpression sizes{.source = &value, .composed = true};
    for (const Json& size : as_list(value)) {
      sizes.parts.push_back(size.is_array() ? vary(size, read_range(size)) : compile_json(size, names_));
    }
    return sizes;
  }

  void copies(const Json& rules, std::string_view type) {
    need_macros(rules, "__copy__");
    if (type != "tensor") throw Fault(rules, "only a tensor takes __copy__.");
    for (const Json& rule : as_list(rules)) {
      check_keys(rule, {"shape", "stride"});
      for (const auto& [field, value] : as_object(rule)) {
        if (is_note(field)) continue;
        if (!value.is_array() || value.size() != 2 || !value.back().is_array() || value.back().size() != 2) {
          throw Fault(value, "expected [DIMENSION, [ARGUMENT, ITS_DIMENSION]], found " + shown(value) + ".");
        }
        entry_.copies_.push_back({&value, path_, field, as_integer(value.front()),
                                  as_integer(value.back().front()), as_integer(value.back().back())});
      }
    }
  }

  Entry& entry_;
  const std::vector<std::string>& names_;
  const std::string& side_;
  bool macros_;
  std::vector<std::size_t> path_;
};

Entry::Entry(const Json& source, const std::vector<std::string>& axis_names, const std::string& side,
             bool macros) {
  compiled_ = Compiler(*this, axis_names, side, macros).call(source);
}

Json Entry::expand(std::uint64_t index, Variables& variables) const {
  const auto axis_count = variables.axes.size();
  ranges_.bind(index, variables);
  Json call = compiled_.fill(variables);
  variables.axes.resize(axis_count);
  for (const Copy& copy : copies_) {
    Json& from = item_at(member(call, "args"), copy.argument, *copy.source, "args");
    Json size = item_at(member(from, copy.field), copy.from, *copy.source, "that argument's " + copy.field);
    Json* tensor = &call;
    for (const auto position : copy.target)
      tensor = &*std::next(tensor->begin(), static_cast<std::ptrdiff_t>(position));
    item_at(member(*tensor, copy.field), copy.to, *copy.source, "this tensor's " + copy.field) =
        std::move(size);
  }
  tidy_call(call);
  return call;
}

}  // namespace opbench::spec
