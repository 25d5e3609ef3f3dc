#include "report/tables/query.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <compare>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "report/tables/cell_text.h"
#include "text/error.h"
#include "text/pattern.h"
#include "text/strings.h"
#include "text/suggest.h"

namespace opbench::report {
namespace {

using RowTest = std::function<bool(const Table&, std::size_t row)>;

bool is_empty(const Cell& cell) { return std::holds_alternative<std::monostate>(cell); }

/// A number, with a suffix that suits `unit`, in the unit of the cells.
std::optional<double> parse_quantity(std::string_view text, Unit unit) {
  static const std::map<std::string_view, double> times{
      {"ns", 1e-6}, {"us", 1e-3}, {"µs", 1e-3}, {"ms", 1}, {"s", 1e3}};
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc()) return {};
  const std::string_view suffix = text::trim(text.substr(end - text.data()));
  if (suffix.empty()) return value;
  if (unit == Unit::milliseconds && times.contains(suffix)) return value * times.at(suffix);
  if (unit == Unit::microseconds && times.contains(suffix)) return value * (1000 * times.at(suffix));
  if (unit == Unit::fraction && suffix == "%") return value / 100;
  return {};
}

RowTest pattern_test(const std::vector<std::size_t>& columns, std::string_view expression) {
  return [columns, pattern = std::make_shared<text::Pattern>(std::string(expression))](const Table& rows,
                                                                                       std::size_t r) {
    return std::ranges::any_of(columns,
                               [&](std::size_t c) { return pattern->found_in(exact_text(rows.cell(r, c))); });
  };
}

RowTest comparison_test(const Table& table, std::string_view field, std::string_view relation,
                        const std::string& value) {
  const std::size_t c = column_index(table, field);
  const std::optional<double> bound = parse_quantity(value, table.columns[c].unit);
  if (relation == "~") return pattern_test({c}, value);
  if (relation == "=" || relation == "==" || relation == "!=") {
    return [c, bound, value, wanted = relation != "!="](const Table& rows, std::size_t r) {
      const std::optional<double> number = number_in(rows.cell(r, c));
      return wanted == (number && bound ? *number == *bound : exact_text(rows.cell(r, c)) == value);
    };
  }
  if (relation != "<" && relation != "<=" && relation != ">" && relation != ">=") {
    throw InputError(fmt::format("--filter: \"{}\" is not one of = != ~ < <= > >=", relation));
  }
  if (!bound) throw InputError(fmt::format("--filter: \"{}\" is no number to compare {} with", value, field));
  return
      [c, bound, below = relation[0] == '<', equal = relation.size() == 2](const Table& rows, std::size_t r) {
        const std::optional<double> number = number_in(rows.cell(r, c));
        return number && (*number == *bound ? equal : (*number < *bound) == below);
      };
}

RowTest parse_filter(const Table& table, std::string_view filter) {
  constexpr std::string_view signs = "=!~<>";
  const std::size_t begin = filter.find_first_of(signs);
  if (begin == std::string_view::npos) {
    std::vector<std::size_t> naming;
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
      const std::string& field = table.columns[c].field;
      if (field == "op_name" || field == "baseline_op" || field == "variant" || field == "arguments" ||
          field == "name")
        naming.push_back(c);
    }
    return pattern_test(naming, filter);
  }
  const std::size_t end = begin + (filter.substr(begin + 1).starts_with('=') ? 2 : 1);
  return comparison_test(table, text::trim(filter.substr(0, begin)), filter.substr(begin, end - begin),
                         std::string(text::trim(filter.substr(end))));
}

/// Runs of digits compare as numbers, so the id 0|0|9 comes before 0|0|10.
std::weak_ordering natural_order(std::string_view a, std::string_view b) {
  const auto digits = [](std::string_view text) {
    return std::min(text.find_first_not_of("0123456789"), text.size());
  };
  while (!a.empty() && !b.empty()) {
    const std::size_t in_a = digits(a), in_b = digits(b);
    if (in_a > 0 && in_b > 0 && in_a != in_b) return in_a <=> in_b;
    const std::size_t step = std::max<std::size_t>(std::min(in_a, in_b), 1);
    if (const auto order = a.substr(0, step) <=> b.substr(0, step); order != 0) return order;
    a.remove_prefix(step);
    b.remove_prefix(step);
  }
  return a.size() <=> b.size();
}

std::weak_ordering cell_order(const Cell& a, const Cell& b) {
  const std::optional<double> x = number_in(a), y = number_in(b);
  if (x && y) return std::weak_order(*x, *y);
  if (x || y) return y.has_value() <=> x.has_value();
  return natural_order(exact_text(a), exact_text(b));
}

/// A column that the user named is never left out for lack of room.
void make_needed(Column& column) {
  if (column.role == Role::extra || column.role == Role::detail) column.role = Role::plain;
}

}  // namespace

std::size_t column_index(const Table& table, std::string_view name) {
  std::vector<std::string> fields;
  fields.reserve(table.columns.size());
  for (const Column& column : table.columns) fields.push_back(column.field);
  for (const std::string& field :
       {std::string(name), fmt::format("{}_ms", name), fmt::format("{}_us", name),
        fmt::format("axis.{}", name), fmt::format("settings.{}", name), fmt::format("tag.{}", name)}) {
    if (const auto found = std::ranges::find(fields, field); found != fields.end())
      return found - fields.begin();
  }
  throw InputError(fmt::format("unknown field \"{}\".{} The fields are: {}", name,
                               text::did_you_mean(name, fields), text::join(fields, ", ")));
}

std::vector<std::size_t> matching_rows(const Table& table, const std::vector<std::string>& filters) {
  std::vector<RowTest> tests;
  tests.reserve(filters.size());
  for (const std::string& filter : filters) tests.push_back(parse_filter(table, filter));
  std::vector<std::size_t> rows;
  for (std::size_t r = 0; r < table.rows.size(); ++r) {
    if (std::ranges::all_of(tests, [&](const RowTest& test) { return test(table, r); })) rows.push_back(r);
  }
  return rows;
}

void sort_rows(const Table& table, const std::vector<std::string>& fields, std::vector<std::size_t>& rows) {
  for (auto field = fields.rbegin(); field != fields.rend(); ++field) {
    const bool descending = field->starts_with('-');
    const std::size_t c = column_index(table, std::string_view(*field).substr(descending ? 1 : 0));
    std::ranges::stable_sort(rows, [&](std::size_t first, std::size_t second) {
      const Cell &a = table.cell(first, c), &b = table.cell(second, c);
      if (is_empty(a) || is_empty(b)) return !is_empty(a);
      return (descending ? cell_order(b, a) : cell_order(a, b)) < 0;
    });
  }
}

std::vector<std::size_t> Query::arranged(const Table& table, std::vector<std::size_t> rows) const {
  sort_rows(table, sort, rows);
  if (top > 0 && top < rows.size()) rows.resize(top);
  return rows;
}

Table Query::applied_to(Table table) const {
  keep_rows(table, arranged(table, matching_rows(table, filters)));
  for (const std::string& field : sort)
    make_needed(table.columns[column_index(table, field.substr(field.starts_with('-') ? 1 : 0))]);
  if (columns.empty()) return table;
  return with_columns(table, columns);
}

void keep_rows(Table& table, const std::vector<std::size_t>& rows) {
  table.rows = picked(std::move(table.rows), rows);
  if (!table.sparse.empty()) table.sparse = picked(std::move(table.sparse), rows);
}

Table with_columns(const Table& table, const std::vector<std::string>& fields) {
  Table chosen{.rows = std::vector<std::vector<Cell>>(table.rows.size())};
  for (const std::string& field : fields) {
    const std::size_t c = column_index(table, field);
    Column& column = chosen.columns.emplace_back(table.columns[c]);
    if (column.title.empty()) column.title = field;
    make_needed(column);
    for (std::size_t r = 0; r < table.rows.size(); ++r) chosen.rows[r].push_back(table.cell(r, c));
  }
  return chosen;
}

void hide_column(Table& table, std::string_view field) {
  table.columns[column_index(table, field)].title.clear();
}

void hide_column_if_all(Table& table, std::string_view field, const Cell& dull) {
  const std::size_t c = column_index(table, field);
  if (std::ranges::all_of(table.rows, [&](const auto& row) { return is_empty(row[c]) || row[c] == dull; }))
    table.columns[c].title.clear();
}

void hide_empty_columns(Table& table) {
  if (table.rows.empty()) return;
  for (std::size_t c = 0; c < table.rows[0].size(); ++c) {
    if (std::ranges::all_of(table.rows, [&](const auto& row) { return is_empty(row[c]); }))
      table.columns[c].title.clear();
  }
}

}  // namespace opbench::report
