#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/tables/table.h"

// Choosing and ordering a table's rows as the command line asks. A bad request throws InputError.
namespace opbench::report {

/// The column with this field. `_ms`, `_us`, `axis.`, `settings.` and `tag.` may be left out.
std::size_t column_index(const Table& table, std::string_view name);

/// The indices of the rows that pass every filter. A filter is FIELD, one of = != ~ < <= > >=, and a value;
/// `~` takes a regular expression, and a time may have a unit. Anything else is a regular expression to look
/// for in the operator's name, the variant's and `arguments`.
std::vector<std::size_t> matching_rows(const Table& table, const std::vector<std::string>& filters);

/// Orders `rows` by FIELD, or by -FIELD for largest first. Empty cells come last; ties keep their order.
void sort_rows(const Table& table, const std::vector<std::string>& fields, std::vector<std::size_t>& rows);

/// The flags that choose and order rows.
struct Query {
  std::vector<std::string> filters, sort, columns;
  std::size_t top = 0;  ///< 0: all rows.

  /// `rows` in the order asked for, cut to the top ones.
  std::vector<std::size_t> arranged(const Table& table, std::vector<std::size_t> rows) const;
  /// The table filtered and arranged, with the columns asked for.
  Table applied_to(Table table) const;
};

/// `items` at `indices`, which do not repeat.
template <typename T>
std::vector<T> picked(std::vector<T> items, const std::vector<std::size_t>& indices) {
  std::vector<T> result;
  result.reserve(indices.size());
  for (const std::size_t index : indices) result.push_back(std::move(items[index]));
  return result;
}

/// Only these rows, in this order.
void keep_rows(Table& table, const std::vector<std::size_t>& rows);

/// Only these columns, in this order, in every format.
Table with_columns(const Table& table, const std::vector<std::string>& fields);

/// Keeps a column from people, but not from JSON and CSV.
void hide_column(Table& table, std::string_view field);
/// The same if each of its cells is empty or `dull`.
void hide_column_if_all(Table& table, std::string_view field, const Cell& dull);
void hide_empty_columns(Table& table);

}  // namespace opbench::report
