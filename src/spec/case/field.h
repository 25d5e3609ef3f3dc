#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "spec/case/argument.h"
#include "text/error.h"
#include "text/json.h"

// Reads the fields of a config, leniently as to spelling and strictly as to meaning.
namespace opbench::spec {

/// A mistake in one JSON value. Whoever owns the whole tree turns the address into a line and a path.
struct Fault : InputError {
  Fault(const Json& value, const std::string& message) : InputError(message), where(&value) {}
  const Json* where;
};

using Names = std::initializer_list<std::string_view>;

/// A value as an error shows it: on one line, and cut short.
std::string shown(const Json& value);

/// Whether a key is the user's own: `name`, `comment`, `description`, `$schema`, or `_anything`.
bool is_note(std::string_view key);
/// Where keys are the user's to choose, as in `kwargs` and `axes`, only plain text is a note.
bool is_note(std::string_view key, const Json& value);

const Json* find_field(const Json& object, std::string_view key);
const Json& require_field(const Json& object, std::string_view key);
/// Refuses a value that is no object, or has a key that is in neither list and is no note. An error suggests
/// only the `known` ones.
void check_keys(const Json& object, Names known, std::span<const std::string_view> rare = {});

/// The number that a text spells in full, "inf" and "nan" included.
std::optional<Json> number_in(std::string_view text);
/// 64, 64.0 or "64".
std::optional<std::int64_t> whole_number(const Json& value);

const Json::array_t& as_list(const Json& value);
const Json::object_t& as_object(const Json& value);
const std::string& as_text(const Json& value);
bool as_bool(const Json& value);
std::int64_t as_integer(const Json& value, std::int64_t least = INT64_MIN);
Number as_number(const Json& value);
double as_real(const Json& value);
/// The one of `names` that a text spells, letter case and a leading "torch." aside.
std::string_view as_choice(const Json& value, std::string_view what, Names names);

}  // namespace opbench::spec
