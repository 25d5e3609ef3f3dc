#include "trace/replay/replay_report.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>

#include "stats/summary.h"
#include "trace/calls/coverage.h"

namespace opbench::trace {
namespace {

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

void raise_to(std::optional<std::int64_t>& most, std::int64_t bytes) {
  most = std::max(most.value_or(0), bytes);
}

Json timing_of(const std::vector<results::Row>& repeats) {
  std::vector<double> samples, page_faults;
  for (const results::Row& row : repeats) {
    const protocol::PassMeasurement& pass = row.measurement.forward;
    samples.insert(samples.end(), pass.samples().begin(), pass.samples().end());
    if (pass.page_faults) page_faults.push_back(*pass.page_faults);
  }
  const stats::Summary time = stats::summarize(samples);
  Json timing = {{"iterations", time.count}};
  if (time.count > 0) timing["time_ms"] = time.median;
  // Even the range of five samples misses the median more often than 5% of the time.
  if (time.count > 5) timing.update({{"low_ms", time.low}, {"high_ms", time.high}});
  if (!page_faults.empty()) timing["page_faults"] = std::llround(stats::median(page_faults));
  return timing;
}

}  // namespace

results::ReplayedCalls sum_by_operator(const protocol::ReplayPlan& plan,
                                       const std::vector<protocol::ReplayedCall>& calls, bool weighed) {
  results::ReplayedCalls found{.ops = std::ssize(plan.calls)};
  std::map<std::pair<std::string, std::string>, std::int64_t> skips;
  std::map<std::string, results::ReplayedOperator> operators;
  std::vector<results::CallMemory> memory;
  double all_us = 0;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const protocol::ReplayedCall& call = calls[i];
    const std::string& name = plan.calls.at(i).name;
    if (!call.skip.empty()) {
      ++skips[{name, call.skip}];
      continue;
    }
    results::ReplayedOperator& same = operators.try_emplace(name, name).first->second;
    ++found.replayed;
    ++same.count;
    same.total_us += 1000 * call.time;
    all_us += 1000 * call.time;
    if (!weighed) continue;
    raise_to(same.growth_bytes, call.growth);
    for (auto* most : {&same.allocated_bytes, &found.allocated_bytes}) raise_to(*most, call.allocated);
    for (auto* most : {&same.reserved_bytes, &found.reserved_bytes}) raise_to(*most, call.reserved);
    memory.push_back({plan.calls[i].node, name, call.allocated, call.reserved, call.growth});
  }
  found.skipped = found.ops - found.replayed;
  for (const auto& [what, count] : skips) found.skips.push_back({what.first, count, what.second});
  for (auto& [name, same] : operators) {
    same.share = all_us > 0 ? same.total_us / all_us : 0;
    found.operators.push_back(std::move(same));
  }
  std::ranges::stable_sort(found.operators, std::greater(), &results::ReplayedOperator::total_us);
  if (weighed) found.memory = std::move(memory);
  return found;
}

void write_replay_report(std::ostream& out, const std::vector<results::Row>& repeats, std::size_t top,
                         report::Format format) {
  using report::Unit;
  const auto profiled = std::ranges::find_if(repeats, [](const auto& row) { return row.replay.has_value(); });
  if (profiled == repeats.end()) return;
  const results::ReplayedStep& step = *profiled->replay;
  Json whole = timing_of(repeats);
  whole.update(step);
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
                                         {"reserved_bytes", "peak reserved", Unit::bytes},
                                         {"page_faults", "page faults"}},
                                        1),
                       format);
  if (step.coverage && format != report::Format::csv)
    write_coverage(out, *step.coverage, "covered by the replay", format);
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
