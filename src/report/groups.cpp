#include "report/groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "report/cell_text.h"
#include "report/fields.h"
#include "report/query.h"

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
  std::int64_t rows = 0, untimed = 0, mismatched = 0, calls = 0, with_speedup = 0;
  double total = 0, log_sum = 0, log_speedups = 0;
  Throughput flops, bytes;
  Cell clock;        ///< That of all its timed rows.
  double whole = 0;  ///< The total of all groups with that clock.

  Cell if_timed(double value) const { return rows > untimed && std::isfinite(value) ? Cell(value) : Cell(); }
};

const Fields<Group> group_fields{
    {"rows", "rows", &Group::rows},
    {"untimed", "untimed", &Group::untimed},
    {"mismatched", "mismatched", &Group::mismatched},
    {"calls", "calls", &Group::calls},
    {"total_ms", "total", Unit::milliseconds, [](auto& g) { return g.if_timed(g.total); }},
    {"share", "share", Unit::fraction, [](auto& g) { return g.if_timed(g.total / g.whole); }},
    {"geomean_ms", "geomean", Unit::milliseconds,
     [](auto& g) { return g.if_timed(std::exp(g.log_sum / static_cast<double>(g.rows - g.untimed))); }},
    {"speedup", "speedup", Unit::ratio,
     [](auto& g) {
       return g.with_speedup > 0 ? Cell(std::exp(g.log_speedups / static_cast<double>(g.with_speedup)))
                                 : Cell();
     }},
    {"flops_per_second", "FLOP/s", Unit::flops_per_second, [](auto& g) { return g.flops.per_second(); }},
    {"bytes_per_second", "bytes/s", Unit::bytes_per_second, [](auto& g) { return g.bytes.per_second(); }}};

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

std::vector<Group> groups_of(const Table& cases, const std::vector<std::string>& fields) {
  std::vector<std::size_t> by;
  by.reserve(fields.size());
  for (const std::string& field : fields) by.push_back(column_index(cases, field));
  const std::size_t count = column_index(cases, "count"), median = column_index(cases, "median_ms"),
                    flops = column_index(cases, "flops_per_second"),
                    bytes = column_index(cases, "bytes_per_second"), metric = column_index(cases, "metric"),
                    check = column_index(cases, "check"), speedup = column_index(cases, "speedup");
  std::vector<Group> groups;
  std::map<std::vector<Cell>, std::size_t> places;
  std::map<Cell, double> wholes;
  for (std::size_t r = 0; r < cases.rows.size(); ++r) {
    const std::vector<Cell>& row = cases.rows[r];
    std::vector<Cell> labels;
    labels.reserve(by.size());
    for (const std::size_t column : by) labels.push_back(cases.cell(r, column));
    const auto [place, is_new] = places.try_emplace(labels, groups.size());
    if (is_new) groups.push_back({.labels = std::move(labels)});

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
      continue;
    }
    const double calls = number_in(row[count]).value_or(1);
    group.calls += std::llround(calls);
    group.total += calls * *time;
    wholes[group.clock = row[metric]] += calls * *time;
    group.log_sum += std::log(*time);
    group.flops.add(row[flops], calls * *time);
    group.bytes.add(row[bytes], calls * *time);
  }
  for (Group& group : groups) group.whole = wholes[group.clock];
  return groups;
}

}  // namespace

Table grouped(const Table& cases, const std::vector<std::string>& fields) {
  const std::vector<std::string> by = with_clock_if_mixed(cases, fields);
  Table table = with_columns({.columns = cases.columns}, by);
  std::ranges::move(columns_of(group_fields), std::back_inserter(table.columns));
  for (const Group& group : groups_of(cases, by))
    std::ranges::move(cells_of(group_fields, group),
                      std::back_inserter(table.rows.emplace_back(group.labels)));
  hide_empty_columns(table);
  for (const char* field : {"untimed", "mismatched"}) hide_column_if_all(table, field, std::int64_t{0});
  return table;
}

std::vector<std::string> total_lines(const Table& cases) {
  const std::size_t count = column_index(cases, "count"), file = column_index(cases, "file");
  if (std::ranges::none_of(cases.rows, [&](const auto& row) { return number_in(row[count]).has_value(); }))
    return {};
  std::vector<std::string> lines;
  // Each variant, under each of the settings, makes all of a model's calls.
  const std::vector<std::string> by = with_clock_if_mixed(cases, {"file", "pass", "variant", "settings"});
  for (const Group& group : groups_of(cases, by)) {
    const std::string clock = by.back() == "metric" ? exact_text(group.clock) + ' ' : "";
    std::string where = cases.columns[file].title.empty() ? "" : " of " + exact_text(group.labels[0]);
    if (const std::string variant = exact_text(group.labels[2]); !variant.empty()) where += " for " + variant;
    if (const std::string settings = exact_text(group.labels[3]); !settings.empty())
      where += " with " + settings;
    lines.push_back(
        group.untimed > 0
            ? fmt::format("Left out of the total{}, having no time: {} case(s)", where, group.untimed)
            : fmt::format(
                  "Total {} {}time{}: {} in {} calls{}", exact_text(group.labels[1]), clock, where,
                  readable(group.total, Unit::milliseconds), group.calls,
                  group.mismatched > 0 ? fmt::format(". {} of its cases mismatch", group.mismatched) : ""));
  }
  return lines;
}

}  // namespace opbench::report
