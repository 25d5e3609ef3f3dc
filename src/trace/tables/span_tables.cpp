// The tables that group spans of one kind by name.
#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "report/tables/cell_text.h"
#include "trace/tables/tables.h"

namespace opbench::trace {
namespace {

using report::Cell;
using report::Role;
using report::Table;
using report::Unit;

struct SpanTotal {
  std::int64_t count = 0, nested = 0;
  Nanoseconds total{}, self{}, least = Nanoseconds::max(), most{}, gpu{}, self_gpu{};

  /// A call inside another of its own row, as autocast makes, is part of that one's time already.
  void add(const Span& span, bool is_nested) {
    ++count;
    self += span.self;
    nested += is_nested;
    if (is_nested) return;
    total += span.duration;
    least = std::min(least, span.duration);
    most = std::max(most, span.duration);
    gpu += span.gpu;
  }
};

std::uint64_t tally_key(const Span& span, bool by_shape) {
  return std::uint64_t{span.name} << 32 | (by_shape ? span.shapes : 0);
}

bool lies_in_its_own_row(const Timeline& timeline, const Span& span, bool by_shape) {
  for (Index at = span.parent; at != none; at = timeline.spans[at].parent) {
    const Span& outer = timeline.spans[at];
    if (outer.kind == span.kind && tally_key(outer, by_shape) == tally_key(span, by_shape)) return true;
  }
  return false;
}

/// Drops a column that the kind of span does not have.
void drop_column(Table& table, const std::string& field) {
  const auto at = std::ranges::find(table.columns, field, &report::Column::field) - table.columns.begin();
  table.columns.erase(table.columns.begin() + at);
  for (auto& row : table.rows) row.erase(row.begin() + at);
}

Table tabulate(const Timeline& timeline, SpanKind first_kind, SpanKind last_kind, bool by_shape,
               const char* title) {
  std::unordered_map<std::uint64_t, SpanTotal> tallies;
  Nanoseconds all_self{};
  std::map<std::string, Nanoseconds> under_no_operator;
  bool has_gpu = false;
  for (const Span& span : timeline.spans) {
    if (span.kind >= first_kind && span.kind <= last_kind) {
      tallies[tally_key(span, by_shape)].add(span, lies_in_its_own_row(timeline, span, by_shape));
      all_self += span.self;
    }
    has_gpu |= span.on_gpu();
    if (span.on_gpu() && first_kind == SpanKind::op) {
      const Index op = timeline.enclosing_op(span);
      const char* otherwise = timeline.in_graph_launch(span) ? "(graph launch)"
                              : span.queued_earlier          ? "(launched before the trace)"
                                                             : "(unattributed)";
      (op == none ? under_no_operator[otherwise]
                  : tallies[tally_key(timeline.spans[op], by_shape)].self_gpu) += span.duration;
    }
  }
  const bool timed = timeline.timed;
  // The name of a kernel or a label may be as long as a paragraph, and has to wrap.
  Table table{{{"name", title, Unit::plain, std::string_view(title) == "operator" ? Role::name : Role::plain},
               {"shapes", "input shapes"},
               {"count", "count"},
               {"nested", "in itself", Unit::plain, Role::detail},
               time_column("total_us", "total"),
               time_column("self_us", "self"),
               time_column("min_us", "min", Role::detail),
               time_column("max_us", "max", Role::detail),
               time_column("mean_us", "mean", Role::extra),
               {"share", "share", Unit::fraction},
               time_column("gpu_us", "GPU"),
               time_column("self_gpu_us", "self GPU")}};
  for (const auto& [key, t] : tallies) {
    table.rows.push_back(
        {timeline.names[key >> 32], timeline.names[static_cast<NameId>(key)], t.count,
         t.nested > 0 ? Cell(t.nested) : Cell(), time_cell(t.total, timed), time_cell(t.self, timed),
         time_cell(t.least, timed), time_cell(t.most, timed),
         timed ? Cell(microseconds(t.total) / static_cast<double>(t.count - t.nested)) : Cell(),
         all_self.count() > 0 ? Cell(microseconds(t.self) / microseconds(all_self)) : Cell(),
         time_cell(t.gpu, has_gpu), time_cell(t.self_gpu, has_gpu)});
  }
  for (const auto& [name, gpu] : under_no_operator) {
    table.rows.push_back(
        {name, std::string(), std::int64_t{0}, {}, 0.0, 0.0, {}, {}, {}, {}, time_cell(gpu), time_cell(gpu)});
  }
  sort_by_size(table, "total_us");
  if (!by_shape) drop_column(table, "shapes");
  return table;
}

}  // namespace

Table without(Table table, std::initializer_list<const char*> fields) {
  for (const char* field : fields) drop_column(table, field);
  return table;
}

Table op_table(const Timeline& timeline, bool by_shape) {
  return tabulate(timeline, SpanKind::op, SpanKind::op, by_shape, "operator");
}

Table label_table(const Timeline& timeline) {
  return without(tabulate(timeline, SpanKind::label, SpanKind::label, false, "label"),
                 {"share", "self_gpu_us"});
}

Table kernel_table(const Timeline& timeline) {
  return without(tabulate(timeline, SpanKind::kernel, SpanKind::kernel, false, "kernel"),
                 {"nested", "self_us", "gpu_us", "self_gpu_us"});
}

Table copy_table(const Timeline& timeline) {
  return without(tabulate(timeline, SpanKind::copy, SpanKind::fill, false, "copy or fill"),
                 {"nested", "self_us", "gpu_us", "self_gpu_us"});
}

void sort_by_size(Table& table, const std::string& field) {
  const auto place = [&](const std::string& name) {
    return static_cast<std::size_t>(std::ranges::find(table.columns, name, &report::Column::field) -
                                    table.columns.begin());
  };
  const std::size_t by[] = {place(field), place("count")};
  std::ranges::sort(table.rows, [&](const std::vector<Cell>& a, const std::vector<Cell>& b) {
    for (const std::size_t column : by) {
      if (column == table.columns.size()) continue;
      const double first = std::abs(report::number_in(a[column]).value_or(0)),
                   second = std::abs(report::number_in(b[column]).value_or(0));
      if (first != second) return first > second;
    }
    return a < b;
  });
}

}  // namespace opbench::trace
