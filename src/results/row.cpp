#include <algorithm>
#include <cmath>

#include "results/records.h"
#include "stats/summary.h"

namespace opbench::results {
namespace {

using protocol::Clock;
using protocol::Pass;
using protocol::PassMeasurement;

Json metric_of(const PassMeasurement& pass) {
  Json metric = object_with_room(8);
  for (const auto& [phase, series] : {std::pair{"warmup", &pass.warmup}, {"measure", &pass.measure}}) {
    // PARAM's readers know only "time", so where events took all the samples, it holds those.
    const auto& by_host = series->by(Clock::host);
    metric[phase + std::string(".time")] = by_host.empty() ? series->by(Clock::device) : by_host;
    metric[phase + std::string(".gpu.memory")] = series->memory;
    for (const auto& [clock, times] : series->times)
      if (!times.empty()) metric[phase + ('.' + series_name(clock))] = times;
  }
  return metric;
}

Json stats_of(const PassMeasurement& pass) {
  const auto s = stats::summarize(pass.samples());
  Json stats = object_with_room(20);
  stats["count"] = s.count;
  for (const auto& [name, value] : {std::pair{"median", s.median},
                                    {"low", s.low},
                                    {"high", s.high},
                                    {"mean", s.mean},
                                    {"stdev", s.stdev},
                                    {"iqr", s.iqr},
                                    {"min", s.min},
                                    {"p95", s.p95},
                                    {"max", s.max}})
    stats[name] = value;
  Json rest = pass;
  rest.erase("warmup");
  rest.erase("measure");
  stats.update(rest);
  return stats;
}

void read_series(const Json& metric, const std::string& phase, protocol::Series& series) {
  const auto read = [&](const std::string& name, std::vector<double>& values) {
    if (metric.contains(name) && !metric[name].is_array()) throw InputError('"' + name + "\" is not a list");
    read_field(metric, name.c_str(), values);
  };
  for (const Clock clock : protocol::all_clocks) read(phase + '.' + series_name(clock), series.times[clock]);
  read(phase + ".gpu.memory", series.memory);
}

/// Moves a field out of the line, so that what is left at the end is the row's `foreign`.
Json take(Json& line, const char* name) {
  const auto found = line.find(name);
  if (found == line.end()) return nullptr;
  Json value = std::move(*found);
  *found = Json(Json::value_t::discarded);
  return value;
}

template <typename T>
void take_into(Json& line, const char* name, T& field) {
  if (const Json value = take(line, name); !value.is_null()) field = value.get<T>();
}

template <typename T>
void take_into(Json& line, const char* name, std::optional<T>& field) {
  if (const Json value = take(line, name); !value.is_null()) field = value.get<T>();
}

void take_variant(Json& line, spec::Case& subject) {
  if (line.contains("baseline") && line.contains("variant")) {
    const Json baseline = take(line, "baseline");
    subject.variant = {.name = take(line, "variant").get<std::string>(),
                       .baseline_op = baseline.at("op_name").get<std::string>(),
                       .baseline_key = baseline.at("key").get<std::string>()};
  }
}

/// The fields that are written and read as they are. One that is added here needs no other code.
template <typename AnyRow, typename Visit>
void for_plain_fields(AnyRow& row, const Visit& visit) {
  visit("warnings", row.measurement.warnings);
  visit("axes", row.subject.axes);
  visit("count", row.subject.count);
  visit("implementation", row.measurement.implementation);
  visit("attention_backend", row.measurement.attention_backend);
  visit("inputs", row.measurement.inputs);
  visit("input_sets", row.measurement.input_sets);
  visit("first_call_ms", row.measurement.first_call_ms);
  visit("clocks", row.measurement.clocks);
  visit("profiler", row.measurement.profiler);
  visit("host", row.host);
  visit("device", row.device);
  visit("check", row.check);
  visit("replay", row.replay);
}

}  // namespace

bool mismatched(const Row& row) { return row.check && row.check->verdict == CheckOutcome::mismatch; }

bool failed(const Row& row) {
  return is_failure(row.status) || std::ranges::any_of(row.follow_ups, [](const auto& each) {
           return each.second.state == State::failed;
         });
}

std::vector<std::string> changed_files(const Files& before, const Files& now) {
  std::vector<std::string> names;
  for (const auto& [name, hash] : before)
    if (!now.contains(name) || now.at(name) != hash) names.push_back(name);
  return names;
}

Json line_of(const Row& row) {
  const auto& m = row.measurement;
  Json metric = object_with_room(2), stats = object_with_room(2);
  for (const Pass pass : protocol::all_passes) {
    metric[name_of(pass)] = metric_of(m.of(pass));
    if (!m.of(pass).samples().empty()) stats[name_of(pass)] = stats_of(m.of(pass));
  }
  Json line = object_with_room(32 + row.foreign.size());
  line["op_name"] = row.subject.op_name;
  line["id"] = row.subject.id;
  line["key"] = row.subject.key;
  if (const auto& variant = row.subject.variant) {
    line["variant"] = variant->name;
    line["baseline"] = {{"op_name", variant->baseline_op}, {"key", variant->baseline_key}};
  }
  if (!row.subject.settings.empty()) line["settings"] = row.subject.settings;
  line["status"] = row.status;
  if (!row.error.empty()) line["error"] = row.error;
  line["repeat"] = row.repeat;
  line["metric"] = std::move(metric);
  line["stats"] = std::move(stats);
  line["config"] = row.subject.config;
  for_plain_fields(row, [&](const char* name, const auto& value) { write_field(line, name, value); });
  if (!row.files.empty()) line["files"] = row.files;
  if (!row.follow_ups.empty()) line["follow_ups"] = row.follow_ups;
  if (!row.roofline.empty()) line["roofline"] = row.roofline;
  line.update(row.foreign);
  return line;
}

Row row_from(Json line) try {
  for (const char* name : {"op_name", "id", "metric", "config"})
    if (!line.contains(name) || line[name].is_null())
      throw InputError(text::concat("a row lacks \"", name, '"'));
  Row row;
  auto& m = row.measurement;
  take_into(line, "op_name", row.subject.op_name);
  take_into(line, "id", row.subject.id);
  take_into(line, "key", row.subject.key);
  row.subject.config = take(line, "config");
  take_variant(line, row.subject);
  take_into(line, "settings", row.subject.settings);
  take_into(line, "status", row.status);
  take_into(line, "error", row.error);
  take_into(line, "repeat", row.repeat);
  take_into(line, "files", row.files);
  take_into(line, "follow_ups", row.follow_ups);
  take_into(line, "roofline", row.roofline);
  for_plain_fields(row, [&](const char* name, auto& value) { take_into(line, name, value); });

  const Json metric = take(line, "metric"), stats = take(line, "stats");
  if (!metric.is_object()) throw InputError("a row's \"metric\" is not an object");
  if (!row.subject.config.is_object()) throw InputError("a row's \"config\" is not an object");
  if (!row.subject.axes.is_object()) throw InputError("a row's \"axes\" is not an object");
  for (const Pass pass : protocol::all_passes) {
    const auto& name = name_of(pass);
    if (stats.contains(name)) stats[name].get_to(m.of(pass));
    if (!metric.contains(name)) continue;
    if (!metric[name].is_object()) throw InputError("a row's \"metric\" has no object for " + name);
    read_series(metric[name], "warmup", m.of(pass).warmup);
    read_series(metric[name], "measure", m.of(pass).measure);
  }
  for (auto& [name, value] : line.get_ref<Json::object_t&>())
    if (!value.is_discarded()) row.foreign[name] = std::move(value);
  return row;
} catch (const Json::exception& error) {
  throw InputError(text::concat("a row has a field of the wrong type: ", error.what()));
}

}  // namespace opbench::results
