#include "trace/replay/findings.h"

#include <algorithm>
#include <map>
#include <ostream>

#include "stats/summary.h"
#include "trace/calls/coverage.h"

namespace opbench::trace {
namespace {

struct OperatorCost {
  std::int64_t count = 0, allocated = 0, reserved = 0, growth = 0;
  double time = 0;
};

/// The columns that the objects have.
report::Table table_of_objects(const Json& objects, std::vector<report::Column> columns, std::size_t most) {
  std::erase_if(columns, [&](const report::Column& column) { return !objects.at(0).contains(column.field); });
  report::Table table{std::move(columns)};
  for (std::size_t i = 0; i < std::min(objects.size(), most); ++i) {
    auto& row = table.rows.emplace_back();
    for (const report::Column& column : table.columns) {
      const Json& value = objects[i].at(column.field);
      report::Cell& cell = row.emplace_back();
      if (value.is_string()) cell = value.get<std::string>();
      if (value.is_number_integer()) cell = value.get<std::int64_t>();
      if (value.is_number_float()) cell = value.get<double>();
    }
  }
  return table;
}

}  // namespace

Json replay_findings(const protocol::ReplayPlan& plan, const std::vector<protocol::ReplayedCall>& calls,
                     bool weighed) {
  std::map<std::pair<std::string, std::string>, std::int64_t> skips;
  std::map<std::string, OperatorCost> operators;
  OperatorCost all;
  Json memory = Json::array();
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const protocol::ReplayedCall& call = calls[i];
    const std::string& name = plan.calls.at(i).name;
    if (!call.skip.empty()) {
      ++skips[{name, call.skip}];
      continue;
    }
    for (OperatorCost* cost : {&operators[name], &all}) {
      *cost = {cost->count + 1, std::max(cost->allocated, call.allocated),
               std::max(cost->reserved, call.reserved), std::max(cost->growth, call.growth),
               cost->time + call.time};
    }
    if (!weighed) continue;
    memory.push_back({{"node", plan.calls[i].node},
                      {"name", name},
                      {"allocated_bytes", call.allocated},
                      {"reserved_bytes", call.reserved},
                      {"growth_bytes", call.growth}});
  }
  Json findings = {{"ops", plan.calls.size()},
                   {"replayed", all.count},
                   {"skipped", std::ssize(plan.calls) - all.count},
                   {"skips", Json::array()},
                   {"operators", Json::array()}};
  for (const auto& [what, count] : skips)
    findings["skips"].push_back({{"name", what.first}, {"count", count}, {"reason", what.second}});
  std::multimap<double, std::string> by_time;
  for (const auto& [name, cost] : operators) by_time.emplace(-cost.time, name);
  for (const auto& [order, name] : by_time) {
    const OperatorCost& cost = operators[name];
    Json row = {{"name", name},
                {"count", cost.count},
                {"total_us", 1000 * cost.time},
                {"share", cost.time / all.time}};
    if (weighed)
      row.update({{"allocated_bytes", cost.allocated},
                  {"reserved_bytes", cost.reserved},
                  {"growth_bytes", cost.growth}});
    findings["operators"].push_back(std::move(row));
  }
  if (weighed)
    findings.update({{"allocated_bytes", all.allocated},
                     {"reserved_bytes", all.reserved},
                     {"memory", std::move(memory)}});
  return findings;
}

void write_replay_report(std::ostream& out, const Json& findings, const std::vector<double>& samples,
                         std::size_t top, report::Format format) {
  using report::Unit;
  const stats::Summary time = stats::summarize(samples);
  Json whole = {{"iterations", time.count}};
  if (time.count > 0) whole["time_ms"] = time.median;
  // Even the range of five samples misses the median more often than 5% of the time.
  if (time.count > 5) whole.update({{"low_ms", time.low}, {"high_ms", time.high}});
  whole.update(coverage_fields(std::nullopt));  // A row from before these fields has none.
  whole.update(findings);
  if (format == report::Format::json) {
    out << to_line(whole) << '\n';
    return;
  }
  report::write_record(out,
                       table_of_objects(Json::array({whole}),
                                        {{"ops", "operators"},
                                         {"replayed", "replayed"},
                                         {"skipped", "skipped"},
                                         {"iterations", "iterations"},
                                         {"time_ms", "time per iteration", Unit::milliseconds},
                                         {"low_ms", "95% from", Unit::milliseconds},
                                         {"high_ms", "95% to", Unit::milliseconds},
                                         {"allocated_bytes", "peak allocated", Unit::bytes},
                                         {"reserved_bytes", "peak reserved", Unit::bytes}},
                                        1),
                       format);
  if (const Json step = whole.value("recorded_us", Json()); !step.is_null() && format != report::Format::csv)
    write_coverage(out, findings.get<spec::RecordedStep>(), "covered by the replay", format);
  if (const Json& operators = whole["operators"]; !operators.empty()) {
    report::write(out << '\n',
                  table_of_objects(operators,
                                   {{"name", "operator"},
                                    {"count", "count"},
                                    {"total_us", "total", Unit::microseconds},
                                    {"share", "share", Unit::fraction},
                                    {"growth_bytes", "adds", Unit::bytes},
                                    {"allocated_bytes", "allocated", Unit::bytes},
                                    {"reserved_bytes", "reserved", Unit::bytes}},
                                   top),
                  format);
  }
  if (const Json& skips = whole["skips"]; !skips.empty()) {
    report::write(out << '\n',
                  table_of_objects(skips, {{"name", "skipped"}, {"count", "count"}, {"reason", "reason"}},
                                   skips.size()),
                  format);
  }
}

}  // namespace opbench::trace
