#pragma once

#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "report/tables/table.h"

namespace opbench::report {

/// An absent value is an empty cell, and an enum its name.
template <typename Value>
Cell as_cell(const Value& value) {
  if constexpr (requires { value.has_value(); })
    return value ? as_cell(*value) : Cell();
  else if constexpr (std::is_enum_v<Value>)
    return std::string(name_of(value));
  else if constexpr (std::is_same_v<Value, std::size_t>)
    return static_cast<std::int64_t>(value);
  else
    return value;
}

/// All that is known of one field of a table whose rows are Items. Every format, and --filter, --sort and
/// --columns, work from this. `getter` is a function of an Item, or a pointer to a member.
template <typename Item>
struct Field {
  template <typename Getter>
  Field(std::string name, std::string title, Unit unit, Role role, Getter getter)
      : column{std::move(name), std::move(title), unit, role},
        get([getter](const Item& item) { return as_cell(std::invoke(getter, item)); }) {}
  template <typename Getter>
  Field(std::string name, std::string title, Unit unit, Getter getter)
      : Field(std::move(name), std::move(title), unit, Role::plain, getter) {}
  template <typename Getter>
  Field(std::string name, std::string title, Role role, Getter getter)
      : Field(std::move(name), std::move(title), Unit::plain, role, getter) {}
  template <typename Getter>
  Field(std::string name, std::string title, Getter getter)
      : Field(std::move(name), std::move(title), Unit::plain, getter) {}

  Column column;
  std::function<Cell(const Item&)> get;
};

template <typename Item>
using Fields = std::vector<Field<Item>>;

template <typename Item>
std::vector<Column> columns_of(const Fields<Item>& fields) {
  std::vector<Column> columns;
  columns.reserve(fields.size());
  for (const Field<Item>& field : fields) columns.push_back(field.column);
  return columns;
}

template <typename Item>
std::vector<Cell> cells_of(const Fields<Item>& fields, const Item& item) {
  std::vector<Cell> cells;
  cells.reserve(fields.size());
  for (const Field<Item>& field : fields) cells.push_back(field.get(item));
  return cells;
}

}  // namespace opbench::report
