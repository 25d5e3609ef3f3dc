// opbench trace info, summary and compare.
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <memory>

#include "cli/table_flags.h"
#include "cli/trace_flags.h"
#include "trace/tables/node_timeline.h"
#include "trace/tables/tables.h"

namespace opbench::cli {
namespace {

struct TraceTableKind {
  std::string name;
  report::Table (*make)(const trace::Timeline&);
  const char* why_empty;
};

const std::vector<TraceTableKind>& trace_table_kinds() {
  constexpr auto no_gpu = "the trace has no GPU work of this kind";
  constexpr auto no_modules = "modules are only in a Kineto trace that was recorded with with_stack=True";
  static const std::vector<TraceTableKind> kinds = {
      {"total", trace::total_table, ""},
      {"op", [](const trace::Timeline& timeline) { return trace::op_table(timeline, false); },
       "the trace has no operators"},
      {"label", trace::label_table, "the trace has no labels"},
      {"kernel", trace::kernel_table, no_gpu},
      {"copy", trace::copy_table, no_gpu},
      {"module", trace::module_table, no_modules},
      {"module-op", trace::module_op_table, no_modules},
      {"collective", trace::collective_table, "the trace has no collectives"}};
  return kinds;
}

struct TraceTableFlags {
  std::string path, other_path, by = "op";
  bool all = false, shapes = false;
  report::Query order;
  trace::LoadOptions load;
  report::Format format = report::Format::table;

  std::vector<const TraceTableKind*> kinds() const {
    if (shapes && !all && by != "op") throw InputError("--shapes goes with --by op");
    std::vector<const TraceTableKind*> chosen;
    for (const TraceTableKind& kind : trace_table_kinds()) {
      if (all || kind.name == by) chosen.push_back(&kind);
    }
    return chosen;
  }

  report::Table make(const TraceTableKind& kind, const trace::Timeline& timeline) const {
    if (!shapes || kind.name != "op") return kind.make(timeline);
    if (std::ranges::none_of(timeline.spans, &trace::Span::shapes))
      spdlog::warn("the trace has no shapes; record it with record_shapes=True");
    return trace::op_table(timeline, true);
  }
};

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
report::Table laid_out(const TraceTableKind& kind, report::Table table, report::Format format) {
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

using NamedTables = std::vector<std::pair<const TraceTableKind*, report::Table>>;

void print_trace_tables(const NamedTables& tables, const TraceTableFlags& flags) {
  const report::Format format = flags.format;
  if (tables.size() == 1) {
    if (tables[0].second.rows.empty())
      spdlog::warn("{}", flags.order.filters.empty() ? tables[0].first->why_empty : "no row passes --filter");
    return report::write(std::cout, laid_out(*tables[0].first, tables[0].second, format), format);
  }
  const bool json = format == report::Format::json;
  const char* before = json ? "{" : "";
  for (const auto& [kind, table] : tables) {
    if (table.rows.empty() && !json) continue;
    std::cout << std::exchange(before, json ? "," : "\n");
    std::cout << (json ? '"' + kind->name + "\": "
                       : (format == report::Format::table ? "" : "# ") + kind->name + '\n');
    report::write(std::cout, laid_out(*kind, table, format), format);
  }
  if (json) std::cout << "}\n";
}

Exit trace_info(const TraceTableFlags& flags) {
  report::Table all;
  trace::for_each_trace(flags.path, flags.load, [&](const trace::Trace& each) {
    report::Table table = trace::info_table(each);
    all.columns = std::move(table.columns);
    all.rows.push_back(std::move(table.rows[0]));
  });
  if (all.rows.size() > 1) all.columns.back().title.clear();  // The list of categories is too long for a row.
  (all.rows.size() == 1 ? report::write_record : report::write)(std::cout, without_blank_columns(all),
                                                                flags.format);
  return Exit::ok;
}

/// The tables of one trace. Its events are gone by the time that the next is read.
struct TraceSummary {
  std::string file;
  std::int64_t rank;
  std::vector<report::Table> tables;
  report::Table total;
};

Exit trace_summary(const TraceTableFlags& flags) {
  const auto kinds = flags.kinds();
  std::array<std::multimap<std::int64_t, TraceSummary>, 2> by_kind;
  trace::for_each_trace(flags.path, flags.load, [&](trace::Trace each) {
    TraceSummary& summary =
        by_kind[each.content.index()].emplace(each.rank, TraceSummary{each.file, each.rank})->second;
    const trace::Timeline timeline = trace::timeline_of(std::move(each), flags.shapes);
    for (const TraceTableKind* kind : kinds)
      summary.tables.push_back(flags.order.applied_to(flags.make(*kind, timeline)));
    if (!flags.all && flags.by != "total" && flags.format == report::Format::table && timeline.timed)
      summary.total = trace::total_table(timeline);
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
  print_trace_tables(tables, flags);
  if (const report::Table totals = stacked([](const TraceSummary& s) { return s.total; });
      !totals.rows.empty()) {
    report::write(std::cout << '\n', without_blank_columns(totals), flags.format);
  }
  return Exit::ok;
}

Exit trace_compare(const TraceTableFlags& flags) {
  const auto kinds = flags.kinds();
  const auto read = [&](const std::string& path) {
    const trace::Timeline timeline = trace::timeline_of(trace::load_one(path, flags.load), flags.shapes);
    std::vector<report::Table> tables;
    tables.reserve(kinds.size());
    for (const TraceTableKind* kind : kinds) tables.push_back(flags.make(*kind, timeline));
    return std::pair(tables, trace::count_steps(timeline));
  };
  const auto [a, a_steps] = read(flags.path);
  const auto [b, b_steps] = read(flags.other_path);
  if (a_steps != b_steps)
    spdlog::warn("A has {} steps and B has {}, so their totals cover different amounts of work", a_steps,
                 b_steps);
  NamedTables tables;
  for (std::size_t k = 0; k < kinds.size(); ++k)
    tables.emplace_back(kinds[k], flags.order.applied_to(trace::side_by_side(a[k], b[k])));
  print_trace_tables(tables, flags);
  return Exit::ok;
}

}  // namespace

void add_trace_tables(CLI::App& trace) {
  const auto add = [&](const char* name, const char* description, Exit (*action)(const TraceTableFlags&)) {
    auto flags = std::make_shared<TraceTableFlags>();
    CLI::App& command = *trace.add_subcommand(name, description);
    const bool two = action == trace_compare;
    command.add_option(two ? "A" : "TRACE", flags->path, "A trace, an archive or a folder")->required();
    if (two) command.add_option("B", flags->other_path, "The trace to set beside it")->required();
    if (action != trace_info) {
      std::vector<std::string> names;
      for (const TraceTableKind& kind : trace_table_kinds()) names.push_back(kind.name);
      auto* by = command.add_option("--by", flags->by, "What to group by")
                     ->check(CLI::IsMember(names))
                     ->capture_default_str();
      auto* sort = add_sort_flag(command, flags->order);
      add_filter_flag(command, flags->order);
      command.add_flag("--all", flags->all, "Print every table")->excludes(by, sort)->excludes("--filter");
      command.add_flag("--shapes,--by-shape", flags->shapes, "Keep an operator's input shapes apart");
      command.add_option("--top", flags->order.top, "Print only the first N rows of each table")
          ->check(at_least_one());
    }
    add_load_flags(command, flags->load);
    add_format_flag(command, flags->format);
    on_run(command, [flags, action] { return action(*flags); });
  };
  add("info", "Say what a trace holds", trace_info);
  add("summary", "Show where a trace's time goes", trace_summary);
  add("compare", "Set two traces side by side", trace_compare);
}

}  // namespace opbench::cli
