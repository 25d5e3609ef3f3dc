#pragma once

#include <concepts>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace opbench {

/// Keeps keys in file order, which PARAM's expansion and echo depend on.
using Json = nlohmann::ordered_json;

/// One line of JSON. Bytes that are not UTF-8, as in a crashed library's last words, become U+FFFD.
std::string to_line(const Json& value);

/// An empty object. One that outgrows its room copies all its values, with all that they hold.
Json object_with_room(std::size_t members);

}  // namespace opbench

/// to_json and from_json for a struct, by field name. An absent field keeps its default. They are templates
/// so that only the files that use them compile them.
#define OPBENCH_JSON_FIELDS(Type, ...)                                                  \
  template <std::same_as<::opbench::Json> J>                                            \
  void to_json(J& nlohmann_json_j, const Type& nlohmann_json_t) {                       \
    nlohmann_json_j = ::opbench::object_with_room(                                      \
        0 NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(OPBENCH_COUNT_FIELD, __VA_ARGS__))); \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(OPBENCH_WRITE_FIELD, __VA_ARGS__))         \
  }                                                                                     \
  template <std::same_as<::opbench::Json> J>                                            \
  void from_json(const J& nlohmann_json_j, Type& nlohmann_json_t) {                     \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(OPBENCH_READ_FIELD, __VA_ARGS__))          \
  }
#define OPBENCH_COUNT_FIELD(name) +1  // NOLINT(bugprone-macro-parentheses)
#define OPBENCH_WRITE_FIELD(name) ::opbench::write_field(nlohmann_json_j, #name, nlohmann_json_t.name);
#define OPBENCH_READ_FIELD(name) ::opbench::read_field(nlohmann_json_j, #name, nlohmann_json_t.name);

namespace opbench {

template <typename T>
void write_field(Json& object, const char* name, const T& value) {
  object[name] = value;
}

/// An empty optional is left out.
template <typename T>
void write_field(Json& object, const char* name, const std::optional<T>& value) {
  if (value) object[name] = *value;
}

template <typename T>
void read_field(const Json& object, const char* name, T& value) {
  if (const auto found = object.find(name); found != object.end()) value = found->template get<T>();
}

template <typename T>
void read_field(const Json& object, const char* name, std::optional<T>& value) {
  const auto found = object.find(name);
  if (found != object.end() && !found->is_null()) value = found->template get<T>();
}

}  // namespace opbench
