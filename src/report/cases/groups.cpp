#include "report/cases/groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>
#include <set>

#include "report/cases/alternatives.h"
#include "report/tables/cell_text.h"
#include "report/tables/fields.h"
#include "report/tables/query.h"
#include "spec/case/recorded_step.h"
#include "text/plural.h"

namespace opbench::report {
namespace {

/// Work over time, of the rows that have a formula for it.
struct Throughput {
  double work = 0, milliseconds = 0;

  void add(const Cell& per_second, double time) {
    if (const auto rate = number_in(per_second)) {
      work += *rate * time;
      milliseconds += time;
    }
  }
  Cell per_second() const { return milliseconds > 0 ? Cell(work / milliseconds) : Cell(); }
};

struct Group {
  std::vector<Cell> labels;
  std::string alternative;
  std::int64_t rows = 0, untimed = 0, mismatched = 0, calls = 0, with_speedup = 0;
  double total = 0, log_sum = 0, log_speedups = 0;
  Throughput flops, bytes;
  Cell clock;        ///< That of all its timed rows.
  double whole = 0;  ///< The total of all groups with that clock and alternative.

  Cell if_timed(double value) const { return rows > untimed && std::isfinite(value) ? Cell(value) : Cell(); }
};

const Fields<Group> group_fields{
    {"alternative", "alternative", [](auto& g) { return cell_of(g.alternative); }},
    {"rows", "rows", &Group::rows},
    {"untimed", "untimed", &Group::untimed},
    {"mismatched", "mismatched", &Group::mismatched},
    {"calls", "calls", &Group::calls},
    {"total_ms", "total", Unit::milliseconds, [](auto& g) { return g.if_timed(g.total); }},
    {"share", "share", Unit::fraction, [](auto& g) { return g.if_timed(g.total / g.whole); }},
    {"geomean_ms", "geomean", Unit::milliseconds, Role::detail,
     [](auto& g) { return g.if_timed(std::exp(g.log_sum / static_cast<double>(g.rows - g.untimed))); }},
    {"speedup", "speedup", Unit::ratio,
     [](auto& g) {
       return g.with_speedup > 0 ? Cell(std::exp(g.log_speedups / static_cast<double>(g.with_speedup)))
                                 : Cell();
     }},
    {"flops_per_second", "FLOP/s", Unit::flops_per_second, Role::extra,
     [](auto& g) { return g.flops.per_second(); }},
    {"bytes_per_second", "bytes/s", Unit::bytes_per_second, Role::extra,
     [](auto& g) { return g.bytes.per_second(); }}};

/// Times by different clocks are never added up, so where the rows have several, the clock tells groups
/// apart.
std::vector<std::string> with_clock_if_mixed(const Table& cases, std::vector<std::string> fields) {
  const std::size_t metric = column_index(cases, "metric");
  std::set<Cell> clocks;
  for (const auto& row : cases.rows) clocks.insert(row[metric]);
  clocks.erase(Cell());
  if (clocks.size() > 1 && std::ranges::count(fields, "metric") == 0) fields.emplace_back("metric");
  return fields;
}

std::vector<Group> groups_of(const Table& cases, const std::vector<std::string>& fields,
                             const std::vector<Alternative>& alternatives) {
  std::vector<std::size_t> by;
  by.reserve(fields.size());
  for (const std::string& field : fields) by.push_back(column_index(cases, field));
  const std::size_t count = column_index(cases, "count"), median = column_index(cases, "median_ms"),
                    flops = column_index(cases, "flops_per_second"),
                    bytes = column_index(cases, "bytes_per_second"), metric = column_index(cases, "metric"),
                    check = column_index(cases, "check"), speedup = column_index(cases, "speedup");
  std::vector<Group> groups;
  std::map<std::pair<std::string, std::vector<Cell>>, std::size_t> places;
  std::map<std::pair<std::string, Cell>, double> wholes;
  const auto add = [&](const std::string& alternative, std::size_t r) {
    const std::vector<Cell>& row = cases.rows[r];
    std::vector<Cell> labels;
    labels.reserve(by.size());
    for (const std::size_t column : by) labels.push_back(cases.cell(r, column));
    const auto [place, is_new] = places.try_emplace({alternative, labels}, groups.size());
    if (is_new) groups.push_back({.labels = std::move(labels), .alternative = alternative});

    Group& group = groups[place->second];
    ++group.rows;
    group.mismatched += row[check] == Cell("mismatch");
    if (const auto ratio = number_in(row[speedup])) {
      ++group.with_speedup;
      group.log_speedups += std::log(*ratio);
    }
    const std::optional<double> time = number_in(row[median]);
    if (!time) {
      ++group.untimed;
      return;
    }
    const double calls = number_in(row[count]).value_or(1);
    group.calls += std::llround(calls);
    group.total += calls * *time;
    wholes[{alternative, group.clock = row[metric]}] += calls * *time;
    group.log_sum += std::log(*time);
    group.flops.add(row[flops], calls * *time);
    group.bytes.add(row[bytes], calls * *time);
  };
  for (const auto& [name, rows] : alternatives)
    for (const std::size_t row : rows) add(name, row);
  for (Group& group : groups) group.whole = wholes[{group.alternative, group.clock}];
  return groups;
}

/// The groups by `fields` alone if each lies within one alternative, and else those of each alternative.
std::vector<Group> unmixed_groups(const CaseTable& cases, const std::vector<std::string>& fields) {
  Alternative all{.rows = std::vector<std::size_t>(cases.entries.size())};
  std::iota(all.rows.begin(), all.rows.end(), 0);
  std::vector<Group> plain = groups_of(cases.table, fields, {all});
  std::vector<Group> apart = groups_of(cases.table, fields, alternatives_of(cases));
  std::set<std::pair<std::vector<Cell>, std::int64_t>> sizes;
  for (const Group& group : apart) sizes.emplace(group.labels, group.rows);
  const auto is_whole = [&](const Group& group) { return sizes.contains({group.labels, group.rows}); };
  return std::ranges::all_of(plain, is_whole) ? std::move(plain) : std::move(apart);
}

/// A trace's backward and optimizer calls are cases of their own, each timed as a forward call.
bool holds_backward_operators(const CaseTable& cases) {
  return std::ranges::any_of(cases.entries, [](const CasePass& entry) {
    const spec::Case& subject = entry.runs->subject();
    return subject.op_name.find("_backward") != std::string::npos ||
           (subject.config.contains("input") && subject.config["input"].contains(spec::recorded_step_note));
  });
}

}  // namespace

Table grouped(const CaseTable& cases, const std::vector<std::string>& fields) {
  const std::vector<std::string> by = with_clock_if_mixed(cases.table, fields);
  Table table = with_columns({.columns = cases.table.columns}, by);
  std::ranges::move(columns_of(group_fields), std::back_inserter(table.columns));
  for (const Group& group : unmixed_groups(cases, by))
    std::ranges::move(cells_of(group_fields, group),
                      std::back_inserter(table.rows.emplace_back(group.labels)));
  hide_empty_columns(table);
  for (const char* field : {"untimed", "mismatched"}) hide_column_if_all(table, field, std::int64_t{0});
  return table;
}

std::vector<std::size_t> rows_in_groups(const CaseTable& cases, const std::vector<std::string>& fields,
                                        const Table& groups, const std::vector<std::size_t>& chosen) {
  const Table labels = with_columns(cases.table, fields);
  std::set<std::vector<Cell>> wanted;
  for (const std::size_t r : chosen)
    wanted.emplace(groups.rows[r].begin(), groups.rows[r].begin() + std::ssize(fields));
  std::vector<std::size_t> rows;
  for (std::size_t r = 0; r < labels.rows.size(); ++r)
    if (wanted.contains(labels.rows[r])) rows.push_back(r);
  return rows;
}

std::vector<std::string> total_lines(const CaseTable& cases) {
  if (std::ranges::none_of(cases.entries,
                           [](const CasePass& entry) { return entry.runs->subject().count.has_value(); }))
    return {};
  const bool has_backward_pass =
      std::ranges::count(cases.entries, protocol::Pass::backward, &CasePass::pass) > 0;
  const bool names_pass = has_backward_pass || !holds_backward_operators(cases);
  const bool names_file = !cases.table.columns[column_index(cases.table, "file")].title.empty();
  std::vector<std::string> lines;
  const std::vector<std::string> by = with_clock_if_mixed(cases.table, {"file", "pass"});
  for (const Group& group : groups_of(cases.table, by, alternatives_of(cases))) {
    const std::string pass = names_pass ? exact_text(group.labels[1]) + ' ' : "";
    const std::string clock = by.back() == "metric" ? exact_text(group.clock) + ' ' : "";
    std::string where = names_file ? " of " + exact_text(group.labels[0]) : "";
    if (!group.alternative.empty()) where += " with " + readable(group.alternative, Unit::plain);
    lines.push_back(
        group.untimed > 0
            ? fmt::format("Left out of the total{}, having no time: {}", where,
                          text::counted(group.untimed, "case"))
            : fmt::format(
                  "Total {}{}time{}: {} in {}{}", pass, clock, where,
                  readable(group.total, Unit::milliseconds), text::counted(group.calls, "call"),
                  group.mismatched > 0 ? fmt::format(". {} of its cases mismatch", group.mismatched) : ""));
  }
  return lines;
}

}  // namespace opbench::report
