#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "report/tables/table.h"
#include "text/json.h"

// A cell as each format spells it. Whatever a user named stays text in all of them.
namespace opbench::report {

/// For people: numbers in their unit, and text on one line with no control characters.
std::string readable(const Cell& cell, Unit unit);

/// With nothing rounded or escaped.
std::string exact_text(const Cell& cell);
std::optional<double> number_in(const Cell& cell);

template <typename T>
Cell cell_of(const std::optional<T>& value) {
  return value ? Cell(*value) : Cell();
}
inline Cell cell_of(const std::string& text) { return text.empty() ? Cell() : Cell(text); }
/// A list or an object becomes its text.
Cell json_cell(const Json& value);

std::string csv_field(const Cell& cell);
std::string json_value(const Cell& cell);
std::string markdown_escaped(std::string_view text);

/// The terminal columns that UTF-8 `text` takes.
std::size_t display_width(std::string_view text);

}  // namespace opbench::report
