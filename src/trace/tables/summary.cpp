#include "trace/tables/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <ostream>
#include <utility>

#include "text/plural.h"
#include "trace/tables/node_timeline.h"
#include "trace/tables/tables.h"

namespace opbench::trace {
namespace {

struct TableKind {
  std::string name;
  report::Table (*make)(const Timeline&);
  const char* why_empty;
};

const std::vector<TableKind>& table_kinds() {
  constexpr auto no_gpu = "the trace has no GPU work of this kind";
  constexpr auto no_modules = "modules are only in a Kineto trace that was recorded with with_stack=True";
  static const std::vector<TableKind> kinds = {
      {"total", total_table, ""},
      {"op", [](const Timeline& timeline) { return op_table(timeline, false); },
       "the trace has no operators"},
      {"label", label_table, "the trace has no labels"},
      {"kernel", kernel_table, no_gpu},
      {"copy", copy_table, no_gpu},
      {"module", module_table, no_modules},
      {"module-class", module_class_table, no_modules},
      {"module-op", module_op_table, no_modules},
      {"collective", collective_table, "the trace has no collectives"}};
  return kinds;
}

std::vector<const TableKind*> chosen_kinds(const TableRequest& request) {
  // The rows of collectives are by size anyway.
  if (request.shapes && !request.all && request.by != "op" && request.by != "collective")
    throw InputError("--shapes goes with --by op");
  std::vector<const TableKind*> chosen;
  for (const TableKind& kind : table_kinds()) {
    if (request.all || kind.name == request.by) chosen.push_back(&kind);
  }
  return chosen;
}

report::Table make_table(const TableRequest& request, const TableKind& kind, const Timeline& timeline) {
  if (!request.shapes || kind.name != "op") return kind.make(timeline);
  if (std::ranges::none_of(timeline.spans, &Span::shapes))
    request.load.warn("the trace has no shapes; record it with record_shapes=True");
  return op_table(timeline, true);
}

/// People are not shown a column that is empty in every row.
report::Table without_blank_columns(report::Table table) {
  for (std::size_t c = 0; c < table.columns.size() && !table.rows.empty(); ++c) {
    const auto blank = [&](const auto& row) {
      return row[c] == report::Cell() || row[c] == report::Cell(std::string());
    };
    if (std::ranges::all_of(table.rows, blank)) table.columns[c].title.clear();
  }
  return table;
}

/// A kernel's name can fill a line, so on a terminal it follows the numbers.
report::Table laid_out(const TableKind& kind, report::Table table, report::Format format) {
  if (kind.name == "kernel" && format == report::Format::table) {
    const auto name =
        std::ranges::find(table.columns, "name", &report::Column::field) - table.columns.begin();
    const auto to_end = [name](auto& items) {
      std::rotate(items.begin() + name, items.begin() + name + 1, items.end());
    };
    to_end(table.columns);
    std::ranges::for_each(table.rows, to_end);
  }
  return without_blank_columns(std::move(table));
}

using NamedTables = std::vector<std::pair<const TableKind*, report::Table>>;

void print_tables(std::ostream& out, const NamedTables& tables, const TableRequest& request) {
  const report::Format format = request.format;
  if (tables.size() == 1) {
    if (tables[0].second.rows.empty())
      request.load.warn(request.order.filters.empty() ? tables[0].first->why_empty
                                                      : "no row passes --filter");
    return report::write(out, laid_out(*tables[0].first, tables[0].second, format), format);
  }
  const bool json = format == report::Format::json;
  const char* before = json ? "{" : "";
  for (const auto& [kind, table] : tables) {
    if (table.rows.empty() && !json) continue;
    out << std::exchange(before, json ? "," : "\n");
    out << (json ? '"' + kind->name + "\": "
                 : (format == report::Format::table ? "" : "# ") + kind->name + '\n');
    report::write(out, laid_out(*kind, table, format), format);
  }
  if (json) out << "}\n";
}

/// The tables of one trace. Its events are gone by the time that the next is read.
struct TraceSummary {
  std::string file;
  std::int64_t rank;
  std::vector<report::Table> tables;
  report::Table total;
};

}  // namespace

std::vector<std::string> table_names() {
  std::vector<std::string> names;
  for (const TableKind& kind : table_kinds()) names.push_back(kind.name);
  return names;
}

void write_info(std::ostream& out, const TableRequest& request) {
  report::Table all;
  for_each_trace(request.path, request.load, [&](const Trace& each) {
    report::Table table = info_table(each);
    all.columns = std::move(table.columns);
    all.rows.push_back(std::move(table.rows[0]));
  });
  if (all.rows.size() > 1) all.columns.back().title.clear();  // The list of categories is too long for a row.
  (all.rows.size() == 1 ? report::write_record : report::write)(out, without_blank_columns(all),
                                                                request.format);
}

void write_summary(std::ostream& out, const TableRequest& request) {
  const auto kinds = chosen_kinds(request);
  std::array<std::multimap<std::int64_t, TraceSummary>, 2> by_kind;
  for_each_trace(request.path, request.load, [&](Trace each) {
    TraceSummary& summary =
        by_kind[each.content.index()].emplace(each.rank, TraceSummary{each.file, each.rank})->second;
    const Timeline timeline = timeline_of(std::move(each), request.shapes);
    for (const TableKind* kind : kinds)
      summary.tables.push_back(request.order.applied_to(make_table(request, *kind, timeline)));
    if (!request.all && request.by != "total" && request.format == report::Format::table && timeline.timed)
      summary.total = total_table(timeline);
  });
  // Of a pair, the Kineto trace has the times.
  const auto& summaries = by_kind[1].empty() ? by_kind[0] : by_kind[1];
  const auto stacked = [&](const std::function<report::Table(const TraceSummary&)>& table_of) {
    report::Table all;
    for (const auto& [rank, summary] : summaries) {
      report::Table table = table_of(summary);
      if (summaries.size() > 1) {
        table.columns.insert(table.columns.begin(),
                             {{"rank", "rank"}, {"file", summaries.count(rank) > 1 ? "file" : ""}});
        for (auto& row : table.rows) row.insert(row.begin(), {rank, summary.file});
      }
      if (!table.rows.empty() || all.columns.empty()) all.columns = table.columns;
      all.rows.insert(all.rows.end(), table.rows.begin(), table.rows.end());
    }
    return all;
  };
  NamedTables tables;
  for (std::size_t k = 0; k < kinds.size(); ++k)
    tables.emplace_back(kinds[k], stacked([k](const TraceSummary& s) { return s.tables[k]; }));
  print_tables(out, tables, request);
  if (const report::Table totals = stacked([](const TraceSummary& s) { return s.total; });
      !totals.rows.empty()) {
    report::write(out << '\n', without_blank_columns(totals), request.format);
  }
}

void write_side_by_side(std::ostream& out, const TableRequest& request) {
  const auto kinds = chosen_kinds(request);
  const auto read = [&](const std::string& path) {
    const Timeline timeline = timeline_of(load_one(path, request.load), request.shapes);
    std::vector<report::Table> tables;
    tables.reserve(kinds.size());
    for (const TableKind* kind : kinds) tables.push_back(make_table(request, *kind, timeline));
    return std::pair(tables, count_steps(timeline));
  };
  const auto [a, a_steps] = read(request.path);
  const auto [b, b_steps] = read(request.other_path);
  if (a_steps != b_steps)
    request.load.warn(fmt::format("A has {} and B has {}, so their totals cover different amounts of work",
                                  text::counted(a_steps, "step"), b_steps));
  NamedTables tables;
  for (std::size_t k = 0; k < kinds.size(); ++k)
    tables.emplace_back(kinds[k], request.order.applied_to(side_by_side(a[k], b[k])));
  print_tables(out, tables, request);
}

}  // namespace opbench::trace
