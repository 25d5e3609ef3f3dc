#include "report/tables/cell_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "text/json.h"
#include "text/units.h"

namespace opbench::report {
namespace {

std::string in_unit(double value, Unit unit) {
  switch (unit) {
    case Unit::milliseconds:
      return text::duration(Milliseconds(value));
    case Unit::microseconds:
      return text::duration(Milliseconds(value / 1e3));
    case Unit::bytes:
      return text::bytes(value);
    case Unit::fraction:
      return fmt::format("{:.1f}%", 100 * value);
    case Unit::ratio:
      return fmt::format("{:.{}f}", value, value < 100 ? 3 : 0);
    case Unit::relative_error:
      return fmt::format("{:.3g}", value);
    case Unit::flops_per_second:
      return text::rate(value, "FLOP/s");
    case Unit::bytes_per_second:
      return text::rate(value, "B/s");
    case Unit::plain:
      break;
  }
  // Counts, such as of FLOPs, read better in full than as 1.67772e+07.
  const bool in_full = std::abs(value) >= 1e5 && std::abs(value) < 1e16;
  return in_full ? fmt::format("{:.0f}", value) : fmt::format("{:.6g}", value);
}

/// Control characters, those of U+0080 to U+009F too, would break the layout or command the terminal.
std::string on_one_line(std::string text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte < 0x20 || byte == 0x7f) text[i] = ' ';
    if (byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80) text.replace(i, 2, " ");
  }
  return text;
}

/// A cell that is not text, exactly. Numbers are the shortest text that reads back as the same value.
std::string literal(const Cell& cell) {
  if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "true" : "false";
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&cell)) return fmt::format("{}", *real);
  return {};
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

}  // namespace

std::string readable(const Cell& cell, Unit unit) {
  if (const auto* string = std::get_if<std::string>(&cell)) return on_one_line(*string);
  if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "yes" : "no";
  if (const auto* real = std::get_if<double>(&cell); real != nullptr && std::isfinite(*real)) {
    return in_unit(*real, unit);
  }
  if (const auto* integer = std::get_if<std::int64_t>(&cell); integer != nullptr && unit != Unit::plain) {
    return in_unit(static_cast<double>(*integer), unit);
  }
  return literal(cell);
}

std::string exact_text(const Cell& cell) {
  const auto* string = std::get_if<std::string>(&cell);
  return string != nullptr ? *string : literal(cell);
}

std::optional<double> number_in(const Cell& cell) {
  if (const auto* real = std::get_if<double>(&cell)) return *real;
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return static_cast<double>(*integer);
  return {};
}

Cell json_cell(const Json& value) {
  if (value.is_null()) return {};
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  return value.is_string() ? value.get<std::string>() : to_line(value);
}

std::string csv_field(const Cell& cell) {
  const auto* string = std::get_if<std::string>(&cell);
  if (string == nullptr) return literal(cell);
  // A spreadsheet would run these as formulas. After an apostrophe they are text.
  const auto first = string->find_first_not_of(' ');
  const bool formula = first != std::string::npos &&
                       std::string_view("=+-@\t\r\n").find((*string)[first]) != std::string::npos;
  if (!formula && string->find_first_of(",;\"\t\r\n") == std::string::npos) return *string;
  std::string field = formula ? "\"'" : "\"";
  for (const char c : *string) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

std::string json_value(const Cell& cell) {
  if (const auto* string = std::get_if<std::string>(&cell)) {
    const auto plain = [](unsigned char c) { return c >= 0x20 && c < 0x7f && c != '"' && c != '\\'; };
    return std::ranges::all_of(*string, plain) ? '"' + *string + '"' : to_line(*string);
  }
  const auto* real = std::get_if<double>(&cell);
  const bool null =
      std::holds_alternative<std::monostate>(cell) || (real != nullptr && !std::isfinite(*real));
  return null ? "null" : literal(cell);
}

std::string markdown_escaped(std::string_view text) {
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    // An underscore inside a word is never emphasis, and operator names are full of them.
    const bool inside_word =
        i > 0 && i + 1 < text.size() && is_word_character(text[i - 1]) && is_word_character(text[i + 1]);
    const bool markup = std::string_view("\\`*[]<>|&~$@#").find(text[i]) != std::string_view::npos;
    if (markup || (text[i] == '_' && !inside_word)) escaped += '\\';
    escaped += text[i];
  }
  return escaped;
}

std::size_t display_width(std::string_view text) {
  // fmt pads by width on a terminal, which is never more than the count of bytes.
  const auto padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

}  // namespace opbench::report
