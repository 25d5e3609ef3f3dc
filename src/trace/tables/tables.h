#pragma once

#include <optional>
#include <string>

#include "report/tables/table.h"
#include "trace/read/load.h"
#include "trace/read/timeline.h"

// What a trace holds and where its time goes. Rows come costliest first, and begin with `name`.
namespace opbench::trace {

/// One row that describes a trace.
report::Table info_table(const Trace& trace);

/// One row of the time that the whole trace covers.
report::Table total_table(const Timeline& timeline);

report::Table op_table(const Timeline& timeline, bool by_shape);
report::Table label_table(const Timeline& timeline);
report::Table kernel_table(const Timeline& timeline);
/// The GPU's memory copies and fills.
report::Table copy_table(const Timeline& timeline);
report::Table module_table(const Timeline& timeline);
report::Table module_class_table(const Timeline& timeline);
/// The top-level operators of each module and pass.
report::Table module_op_table(const Timeline& timeline);
/// A row for each collective, backend, group size and size.
report::Table collective_table(const Timeline& timeline);

/// Two of the tables above side by side, matched by their columns of names. The largest change comes first.
report::Table side_by_side(const report::Table& a, const report::Table& b);

std::int64_t count_steps(const Timeline& timeline);

/// Empty where a time is not known.
inline report::Cell time_cell(Nanoseconds time, bool known = true) {
  return known ? report::Cell(microseconds(time)) : report::Cell();
}

template <typename T>
report::Cell optional_cell(const std::optional<T>& value) {
  return value ? report::Cell(*value) : report::Cell();
}

inline report::Column time_column(std::string field, std::string title,
                                  report::Role role = report::Role::plain) {
  return {std::move(field), std::move(title), report::Unit::microseconds, role};
}

report::Table without(report::Table table, std::initializer_list<const char*> fields);

/// Orders rows by the size of a numeric field, greatest first, then by `count`, then by their cells.
void sort_by_size(report::Table& table, const std::string& field);

}  // namespace opbench::trace
