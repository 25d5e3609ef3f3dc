#include <algorithm>
#include <array>
#include <map>

#include "report/tables/cell_text.h"
#include "trace/tables/tables.h"

namespace opbench::trace {
namespace {

using CellRow = std::vector<report::Cell>;

bool names_a_row(const report::Column& column) {
  constexpr std::array fields{"name",    "shapes",  "module",     "pass",
                              "callers", "backend", "group_size", "size_bytes"};
  return std::ranges::count(fields, column.field) > 0;
}

/// What one side shows for a field: 0 where it lacks the row, and nothing where it does not know.
report::Cell side_cell(const CellRow* row, std::size_t column, const CellRow* other) {
  if (row != nullptr) return (*row)[column];
  if (std::holds_alternative<std::int64_t>((*other)[column])) return std::int64_t{0};
  return report::number_in((*other)[column]) ? report::Cell(0.0) : report::Cell();
}

}  // namespace

report::Table side_by_side(const report::Table& a, const report::Table& b) {
  report::Table table;
  std::vector<std::size_t> keys, compared;
  for (std::size_t c = 0; c < a.columns.size(); ++c) {
    constexpr std::array fields{"count", "total_us", "self_us", "backward_us", "gpu_us", "backward_gpu_us"};
    if (names_a_row(a.columns[c])) {
      keys.push_back(c);
      table.columns.push_back(a.columns[c]);
    }
    if (std::ranges::count(fields, a.columns[c].field) > 0) compared.push_back(c);
  }
  for (const std::size_t c : compared) {
    const report::Column& column = a.columns[c];
    const report::Role role = column.field == "count"     ? report::Role::extra
                              : column.field == "self_us" ? report::Role::detail
                                                          : report::Role::plain;
    table.columns.push_back({"a_" + column.field, column.title + " A", column.unit, role});
    table.columns.push_back({"b_" + column.field, column.title + " B", column.unit, role});
    if (column.field != "total_us") continue;
    table.columns.push_back({"ratio", "B/A", report::Unit::ratio});
    table.columns.push_back(time_column("change_us", "B-A"));
  }

  std::map<CellRow, std::array<const CellRow*, 2>> pairs;
  for (const int side : {0, 1}) {
    for (const CellRow& row : (side == 0 ? a : b).rows) {
      CellRow key;
      for (const std::size_t c : keys) key.push_back(row[c]);
      pairs[key][side] = &row;
    }
  }
  for (const auto& [key, sides] : pairs) {
    CellRow& row = table.rows.emplace_back(key);
    for (const std::size_t c : compared) {
      const auto first = report::number_in(row.emplace_back(side_cell(sides[0], c, sides[1])));
      const auto second = report::number_in(row.emplace_back(side_cell(sides[1], c, sides[0])));
      if (a.columns[c].field != "total_us") continue;
      const bool in_both = sides[0] != nullptr && sides[1] != nullptr;
      row.push_back(in_both && first > 0 && second ? report::Cell(*second / *first) : report::Cell());
      row.push_back(first && second ? report::Cell(*second - *first) : report::Cell());
    }
  }
  sort_by_size(table, "change_us");
  return table;
}

}  // namespace opbench::trace
