#include "report/cases/google_benchmark.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <ostream>
#include <utility>

#include "report/cases/dashboards.h"

namespace opbench::report {
namespace {

Json benchmark_context(const CaseTable& cases) {
  Json context{{"executable", "opbench"}, {"library_build_type", "release"}, {"json_schema_version", 1}};
  if (cases.entries.empty()) return context;
  const results::Header& header = *cases.entries[0].runs->repeats[0].header;
  context["date"] = header.start_time;
  context["host_name"] = header.sys_info.hostname;
  context["device_name"] = header.sys_info.device_name;
  context["libtorch_version"] = header.sys_info.libtorch_version;
  context["sample"] = results::kind_of_sample(header);
  for (const auto& [name, value] : header.options.tags) context["tag." + name] = value;
  return context;
}

/// The fields of each repetition that depend on what was measured.
std::vector<Json> repetitions(const CasePass& entry, protocol::Clock metric) {
  std::vector<Json> found;
  const auto add = [&](std::int64_t iterations, double milliseconds) -> Json& {
    return found.emplace_back(Json{{"iterations", iterations},
                                   {"real_time", milliseconds * 1e6},
                                   {"cpu_time", milliseconds * 1e6},
                                   {"time_unit", "ns"}});
  };
  if (const results::Check* mismatch = entry.runs->mismatch()) {
    add(0, 0).update(
        {{"error_occurred", true}, {"error_message", "mismatch: " + results::explanation(*mismatch)}});
    return found;
  }
  if (!entry.pass) {
    const results::Row* trouble = entry.runs->trouble();
    const bool failed = trouble != nullptr && is_failure(trouble->status);
    Json& run = add(0, 0);
    run[failed ? "error_occurred" : "skipped"] = true;
    run[failed ? "error_message" : "skip_message"] = trouble != nullptr ? trouble->error : "no samples";
    return found;
  }
  const results::Timing timing = *entry.runs->timing(*entry.pass, metric);
  for (std::size_t i = 0; i < timing.runs.size(); ++i) {
    const protocol::PassMeasurement& measured = timing.rows[i]->measurement.of(*entry.pass);
    const stats::Summary& summary = timing.runs[i];
    Json& run = add(static_cast<std::int64_t>(summary.count) * measured.calls_per_sample, summary.median);
    run["threads"] = results::threads_of(*timing.rows[i]);
    run["label"] = name_of(timing.metric) + " time";
    if (summary.median <= 0) continue;
    if (measured.bytes) run["bytes_per_second"] = *measured.bytes * 1e3 / summary.median;
    if (measured.flops) run["flops_per_second"] = *measured.flops * 1e3 / summary.median;
  }
  return found;
}

/// The rows that follow two or more repetitions, each a statistic of their times and rates. With -a,
/// compare.py shows only these.
std::vector<Json> aggregates(const std::vector<Json>& runs) {
  using Statistic = double (*)(const stats::Summary&);
  constexpr std::pair<std::string_view, Statistic> statistics[] = {
      {"mean", [](const stats::Summary& s) { return s.mean; }},
      {"median", [](const stats::Summary& s) { return s.median; }},
      {"stddev", [](const stats::Summary& s) { return s.stdev; }},
      {"cv", [](const stats::Summary& s) { return s.mean > 0 ? s.stdev / s.mean : 0; }}};
  if (runs.size() < 2) return {};
  std::vector<Json> rows;
  for (const auto& [name, statistic] : statistics) {
    Json& row = rows.emplace_back(runs[0]);
    row.erase("repetition_index");
    row.update({{"name", fmt::format("{}_{}", row["run_name"].get<std::string>(), name)},
                {"run_type", "aggregate"},
                {"aggregate_name", name},
                {"aggregate_unit", name == "cv" ? "percentage" : "time"},
                {"iterations", runs.size()}});
    for (const char* field : {"real_time", "cpu_time", "bytes_per_second", "flops_per_second"}) {
      std::vector<double> values;
      for (const Json& run : runs) {
        if (run.contains(field)) values.push_back(run[field]);
      }
      if (row.contains(field)) row[field] = statistic(stats::summarize(values));
    }
  }
  return rows;
}

}  // namespace

void write_google_benchmark(std::ostream& out, const CaseTable& cases) {
  out << "{\"context\": " << to_line(benchmark_context(cases)) << ",\n\"benchmarks\": [";
  const std::vector<std::string> names = benchmark_names(cases);
  const char* before = "\n";
  for (std::size_t r = 0; r < names.size(); ++r) {
    std::vector<Json> runs = repetitions(cases.entries[r], cases.metric);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      Json run = Json::object();
      run["name"] = names[r];
      run["family_index"] = r;
      run["per_family_instance_index"] = 0;
      run["run_name"] = names[r];
      run["run_type"] = "iteration";
      run["repetitions"] = runs.size();
      run["repetition_index"] = i;
      run["threads"] = results::threads_of(cases.entries[r].runs->repeats[0]);
      run.update(runs[i]);
      runs[i] = std::move(run);
    }
    std::ranges::move(aggregates(runs), std::back_inserter(runs));
    for (const Json& run : runs) out << std::exchange(before, ",\n") << to_line(run);
  }
  out << "\n]}\n";
}

}  // namespace opbench::report
