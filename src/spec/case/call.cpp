#include "spec/case/call.h"

#include <cmath>

#include "spec/case/case.h"
#include "spec/case/field.h"
#include "spec/case/fill.h"
#include "spec/case/lookup_files.h"
#include "spec/case/tensor.h"
#include "text/strings.h"
#include "text/suggest.h"

namespace opbench::spec {
namespace {

using Value = decltype(Argument::value);

Argument read_argument(const Json& value, Call* owner = nullptr);

Value read_items(const Json& items) {
  List list;
  for (const Json& item : as_list(items)) list.items.push_back(read_argument(item));
  return list;
}

Value read_scalar(const Json& value, bool integral) {
  // PARAM hands on any value as it stands: a list, null, or 2.5 under the type "int".
  if (value.is_null()) return {};
  if (value.is_array()) {
    List list;
    for (const Json& item : as_list(value)) list.items.push_back({read_scalar(item, integral)});
    return list;
  }
  if (!integral) return as_real(value);
  if (const auto whole = whole_number(value)) return *whole;
  return std::visit([](auto number) { return Value(number); }, as_number(value));
}

Value read_number_argument(const Json& object, bool integral) {
  check_keys(object, {"type", "value", "value_range", "__range__", "__list__"}, lookup_file_keys);
  const Json* range = find_field(object, "value_range");
  if (range == nullptr || find_field(object, "value") != nullptr) {
    return read_scalar(require_field(object, "value"), integral);
  }
  const auto& ends = as_value_range(*range);
  if (integral) return RandomScalar{as_integer(ends[0]), as_integer(ends[1]), true};
  return RandomScalar{as_real(ends[0]), as_real(ends[1]), false};
}

Value read_typed(const Json& object) {
  const auto type = read_type(object);
  if (type == "tensor") return read_tensor(object);
  if (type == "int" || type == "long") return read_number_argument(object, true);
  if (type == "float" || type == "double") return read_number_argument(object, false);
  check_keys(object, {"type", "value", "__range__", "__list__"}, lookup_file_keys);
  const Json* given = find_field(object, "value");
  if (type == "none") {
    if (given != nullptr && !given->is_null()) throw Fault(*given, R"(the type "none" takes no value.)");
    return {};
  }
  if (type == "str") return given != nullptr ? as_text(*given) : std::string();
  const Json& value = require_field(object, "value");
  if (type == "bool") return value.is_array() ? read_items(value) : Value(as_bool(value));
  if (type == "device") return Device{as_text(value)};
  if (type == "dtype") return std::string(read_dtype(value).name);
  if (type == "layout") {
    return std::string(as_choice(
        value, "layout",
        {"strided", "sparse_coo", "sparse_csr", "sparse_csc", "sparse_bsr", "sparse_bsc", "jagged"}));
  }
  if (type == "memory_format") {
    return std::string(
        as_choice(value, "memory format",
                  {"contiguous_format", "preserve_format", "channels_last", "channels_last_3d"}));
  }
  if (type == "complex") {
    if (!value.is_array() || value.size() != 2) throw Fault(value, "a complex value is [real, imaginary].");
    return std::complex(as_real(value.front()), as_real(value.back()));
  }
  return read_items(value);
}

/// `owner` is the call, for an argument that stands directly in its "args".
Argument read_argument(const Json& value, Call* owner) {
  if (value.is_object()) {
    for (const auto key : lookup_file_keys) {
      const Json* file = find_field(value, key);
      if (file == nullptr) continue;
      if (owner == nullptr)
        throw Fault(*file, shown(key) + " belongs in the pooling_factor argument itself.");
      owner->kwargs.emplace_back(key, Argument{as_text(*file)});
    }
    const Json* name = find_field(value, "name");
    return {read_typed(value), name != nullptr && name->is_string() ? as_text(*name) : "",
            std::string(read_type(value))};
  }
  if (value.is_array()) return {read_items(value)};
  if (value.is_string()) return {as_text(value)};
  return {read_scalar(value, !value.is_number_float())};
}

void tidy_integers(Json& value) {
  if (value.is_array()) {
    for (Json& item : value) tidy_integers(item);
  } else if (!value.is_number_integer()) {
    if (const auto whole = whole_number(value)) value = *whole;
  }
}

void tidy_name(Json& value) {
  if (auto* name = value.get_ptr<std::string*>()) *name = text::lower(text::trim(*name));
}

void tidy_argument(Json& argument) {
  if (argument.is_array()) {
    for (Json& item : argument) tidy_argument(item);
  } else if (argument.is_number_float() && !std::isfinite(argument.get<double>())) {
    argument = Json{{"type", "float"}, {"value", argument}};
  } else if (argument.is_object()) {
    const Json* given = find_field(argument, "type");
    const std::string type = given != nullptr && given->is_string() ? text::lower(as_text(*given)) : "";
    for (auto& [key, value] : argument.get_ref<Json::object_t&>()) {
      const std::string_view name = key;
      if (name == "type" || name == "dtype") tidy_name(value);
      if (name == "shape" || name == "stride" || name == "storage_offset") tidy_integers(value);
      if (name != "value") continue;
      if (type == "int" || type == "long") tidy_integers(value);
      if (type == "dtype") tidy_name(value);
      if (type == "genericlist" || type == "tuple" || type == "list") tidy_argument(value);
    }
  }
}

}  // namespace

std::string_view read_type(const Json& argument) {
  const Json* type = find_field(argument, "type");
  if (type == nullptr) {
    for (const auto& [key, value] : as_object(argument)) {
      if (text::lower(key) != "dtype" && text::edit_distance(key, "type") <= 1) {
        throw Fault(value, "unknown key " + shown(key) + ". Did you mean \"type\"?");
      }
    }
    throw Fault(argument, find_field(argument, "shape") != nullptr
                              ? R"("type" is missing. Add "type": "tensor".)"
                              : R"("type" is missing. Add one, or give a plain value such as 3 or [1, 2].)");
  }
  return as_choice(*type, "type",
                   {"tensor", "int", "long", "float", "double", "complex", "bool", "str", "device", "dtype",
                    "layout", "memory_format", "none", "genericlist", "tuple", "list"});
}

Call read_call(const Json& entry) {
  Call call;
  if (entry.empty()) return call;
  check_keys(entry, {"args", "kwargs", "count", "flops", "bytes"});
  if (const Json* args = find_field(entry, "args"); args != nullptr && !args->is_null()) {
    call.args.reserve(as_list(*args).size());
    for (const Json& value : as_list(*args)) call.args.push_back(read_argument(value, &call));
  }
  if (const Json* kwargs = find_field(entry, "kwargs"); kwargs != nullptr && !kwargs->empty()) {
    for (const auto& [key, value] : as_object(*kwargs)) {
      if (!is_note(key, value)) call.kwargs.emplace_back(key, read_argument(value));
    }
  }
  return call;
}

Calls parse_calls(const Json& config) {
  const auto part = [&](std::string_view key) {
    const Json* entry = find_field(config, key);
    return entry != nullptr ? read_call(*entry) : Call();
  };
  return {part("build"), part("input")};
}

void tidy_call(Json& entry) {
  for (auto& [key, arguments] : entry.get_ref<Json::object_t&>()) {
    if ((key != "args" && key != "kwargs") || !arguments.is_structured()) continue;
    for (Json& argument : arguments) tidy_argument(argument);
  }
  spell_non_finite(entry);
}

void spell_non_finite(Json& value) {
  if (value.is_structured()) {
    for (Json& item : value) spell_non_finite(item);
  } else if (const auto* real = value.get_ptr<double*>(); real != nullptr && !std::isfinite(*real)) {
    value = std::isnan(*real) ? "nan" : *real > 0 ? "inf" : "-inf";
  }
}

}  // namespace opbench::spec
