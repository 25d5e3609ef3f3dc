#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "text/names.h"

namespace opbench::report {

enum class Format { table, csv, markdown, json };

/// How people see a column's numbers. CSV and JSON always hold the number itself.
enum class Unit {
  plain,
  milliseconds,
  microseconds,
  bytes,
  fraction,
  ratio,
  relative_error,
  flops_per_second,
  bytes_per_second
};
OPBENCH_ENUM_NAMES(Unit, "plain", "milliseconds", "microseconds", "bytes", "fraction", "ratio",
                   "relative_error", "flops_per_second", "bytes_per_second")

/// What becomes of a column on a terminal. See fitted_table.h.
enum class Role {
  plain,
  name,     ///< An operator's, which is never split. The field "op_name" is one in any role.
  verdict,  ///< It is coloured, and stays in its row even if all rows share it.
  extra,    ///< It is left out if text would otherwise wrap much.
  detail,   ///< It is the first to be left out.
  remark    ///< Text that most rows lack, which may go under its row.
};

struct Column {
  std::string field;  ///< Its name in JSON and CSV.
  std::string title;  ///< Its heading for people. Empty: only JSON and CSV have the column.
  Unit unit = Unit::plain;
  Role role = Role::plain;
};

/// An empty cell is null in JSON.
using Cell = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  /// The last columns may be fields that few rows have, such as a config's own axes. The rows then end before
  /// them, and this holds what each row has of them, by field. Otherwise it is empty.
  std::vector<std::map<std::string, Cell>> sparse;
  /// By row and column, the verdicts of cells that show a figure in place of one.
  std::map<std::pair<std::size_t, std::size_t>, std::string> verdicts;

  const Cell& cell(std::size_t row, std::size_t column) const;
  /// What colours a cell of Role::verdict: its entry in `verdicts`, or else its text.
  std::string verdict(std::size_t row, std::size_t column) const;
};

/// JSON is an array of row objects. Format::table is fitted to the terminal, if `out` is one.
void write(std::ostream& out, const Table& table, Format format);

/// For more rows than memory should hold. `next_row` gives an empty row after the last.
void write_streamed(std::ostream& out, const std::vector<Column>& columns,
                    const std::function<std::vector<Cell>()>& next_row, Format format);

/// Lines for people, after a table. CSV and JSON get none.
void write_footnotes(std::ostream& out, const std::vector<std::string>& lines, Format format);

/// A table of one row, shown as a list of fields. JSON is one object.
void write_record(std::ostream& out, const Table& table, Format format);

}  // namespace opbench::report
