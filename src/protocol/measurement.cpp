#include "protocol/measurement.h"

namespace opbench::protocol {

std::string series_name(Clock clock) { return clock == Clock::host ? "time" : name_of(clock) + "_time"; }

const std::vector<double>& Series::by(Clock clock) const {
  static const std::vector<double> none;
  const auto found = times.find(clock);
  return found == times.end() ? none : found->second;
}

void to_json(Json& json, const Series& series) {
  json = Json::object();
  for (const auto& [clock, times] : series.times)
    if (!times.empty()) json[series_name(clock)] = times;
  if (!series.memory.empty()) json["memory"] = series.memory;
}

void from_json(const Json& json, Series& series) {
  for (const Clock clock : all_clocks) read_field(json, series_name(clock).c_str(), series.times[clock]);
  read_field(json, "memory", series.memory);
}

}  // namespace opbench::protocol
