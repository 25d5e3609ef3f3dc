#include "spec/case/field.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "text/strings.h"
#include "text/suggest.h"

namespace opbench::spec {
namespace {

[[noreturn]] void expected(const Json& value, const std::string& what) {
  throw Fault(value, "expected " + what + ", found " + shown(value) + ".");
}

[[noreturn]] void unknown(const Json& where, std::string_view what, const std::string& word, Names names) {
  const std::vector<std::string> known(names.begin(), names.end());
  std::string advice = text::did_you_mean(word, known);
  if (advice.empty()) advice = " Choose from: " + text::join(known, ", ") + ".";
  throw Fault(where, "unknown " + std::string(what) + " " + shown(word) + "." + advice);
}

}  // namespace

std::string shown(const Json& value) {
  if (value.is_number_float() && !std::isfinite(value.get<double>()))
    return std::to_string(value.get<double>());
  std::string line = to_line(value);
  constexpr std::size_t longest = 80;
  std::size_t cut = longest;
  if (line.size() <= cut) return line;
  while ((line[cut] & 0xC0) == 0x80) --cut;  // Not within a UTF-8 character.
  return line.substr(0, cut) + "...";
}

bool is_note(std::string_view key) {
  return key == "name" || key == "comment" || key == "description" || key == "$schema" ||
         (key.starts_with('_') && !key.starts_with("__"));
}

bool is_note(std::string_view key, const Json& value) { return value.is_string() && is_note(key); }

const Json* find_field(const Json& object, std::string_view key) {
  if (!object.is_object()) return nullptr;
  for (const auto& [name, value] : as_object(object)) {
    if (name == key) return &value;
  }
  return nullptr;
}

const Json& require_field(const Json& object, std::string_view key) {
  if (const Json* found = find_field(object, key)) return *found;
  throw Fault(object, "\"" + std::string(key) + "\" is missing.");
}

void check_keys(const Json& object, Names known, std::span<const std::string_view> rare) {
  for (const auto& [key, value] : as_object(object)) {
    if (std::ranges::find(known, key) == known.end() && std::ranges::count(rare, key) == 0 && !is_note(key))
      unknown(value, "key", key, known);
  }
}

std::optional<Json> number_in(std::string_view text) {
  text = text::trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto integer = text::to_number<std::int64_t>(text)) return Json(*integer);
  if (const auto large = text::to_number<std::uint64_t>(text)) return Json(*large);
  if (const auto real = text::to_number<double>(text)) return Json(*real);
  return std::nullopt;
}

std::optional<std::int64_t> whole_number(const Json& value) {
  if (value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX) return std::nullopt;
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number_float()) {
    const auto real = value.get<double>();
    if (std::abs(real) < 0x1p63 && real == std::trunc(real)) return static_cast<std::int64_t>(real);
  } else if (value.is_string()) {
    if (const auto number = number_in(as_text(value))) return whole_number(*number);
  }
  return std::nullopt;
}

const Json::array_t& as_list(const Json& value) {
  if (!value.is_array()) expected(value, "a list [...]");
  return value.get_ref<const Json::array_t&>();
}

const Json::object_t& as_object(const Json& value) {
  if (!value.is_object()) expected(value, "an object {...}");
  return value.get_ref<const Json::object_t&>();
}

const std::string& as_text(const Json& value) {
  if (!value.is_string()) expected(value, "text in quotes");
  return value.get_ref<const std::string&>();
}

bool as_bool(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_string()) {
    const std::string word = text::lower(as_text(value));
    if (word == "true" || word == "false") return word == "true";
  }
  const auto number = whole_number(value);
  if (number != 0 && number != 1) expected(value, "true or false");
  return number == 1;
}

std::int64_t as_integer(const Json& value, std::int64_t least) {
  const auto number = whole_number(value);
  if (!number) expected(value, "a whole number within 64 bits");
  if (*number < least) expected(value, std::to_string(least) + " or more");
  return *number;
}

Number as_number(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_float()) return value.get<double>();
  if (value.is_number()) return as_integer(value);
  const auto number = value.is_string() ? number_in(as_text(value)) : std::nullopt;
  if (!number) expected(value, "a number");
  return number->is_number_float() ? Number(number->get<double>()) : Number(as_integer(value));
}

double as_real(const Json& value) {
  return value.is_number() ? value.get<double>() : to_real(as_number(value));
}

std::string_view as_choice(const Json& value, std::string_view what, Names names) {
  const std::string& given = as_text(value);
  if (const auto* exact = std::ranges::find(names, given); exact != names.end()) return *exact;
  std::string word = text::lower(text::trim(given));
  if (word.starts_with("torch.")) word.erase(0, 6);
  for (const auto name : names) {
    if (text::lower(name) == word) return name;
  }
  unknown(value, what, given, names);
}

}  // namespace opbench::spec
