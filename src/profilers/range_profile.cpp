#include "profilers/range_profile.h"

#include <algorithm>
#include <fstream>
#include <functional>

#include "protocol/capture.h"

namespace opbench::profilers {
namespace {

void add_time(std::optional<double>& microseconds, std::optional<double> nanoseconds) {
  if (nanoseconds) microseconds = microseconds.value_or(0) + *nanoseconds / 1000;
}

}  // namespace

std::string cut_short(const std::string& name) {
  return name.size() <= 110 ? name : name.substr(0, 107) + "...";
}

void RangeTotals::add_calls(const std::string& range, std::int64_t calls, std::optional<double> nanoseconds) {
  ranges_[range].calls += calls;
  add_time(ranges_[range].range_us, nanoseconds);
}

void RangeTotals::add_launches(const std::string& range, const std::string& kernel, std::int64_t count,
                               std::optional<double> nanoseconds) {
  Kernel& sum = kernels_[range][kernel].kernel;
  sum.count += count;
  add_time(sum.total_us, nanoseconds);
}

void RangeTotals::add_counter(const std::string& range, const std::string& kernel, const std::string& counter,
                              double value) {
  Sum& sum = kernels_[range][kernel];
  sum.kernel.counters[counter] += value;
  ++sum.readings[counter];
}

RangeProfiles RangeTotals::profiles() const {
  RangeProfiles profiles = ranges_;
  for (const auto& [range, sums] : kernels_) {
    auto& kernels = profiles[range].kernels;
    for (const auto& [name, sum] : sums) {
      Kernel& kernel = kernels.emplace_back(sum.kernel);
      kernel.name = name;
      for (auto& [counter, value] : kernel.counters) value /= static_cast<double>(sum.readings.at(counter));
    }
    std::ranges::stable_sort(kernels, std::greater(), &Kernel::total_us);
  }
  return profiles;
}

const std::string* RangeIndex::range_at(std::int64_t time) const {
  const auto after = by_begin_.upper_bound(time);
  if (after == by_begin_.begin()) return nullptr;
  const auto& [end, range] = std::prev(after)->second;
  return time <= end ? &range : nullptr;
}

LoggedRanges::LoggedRanges(const std::filesystem::path& file) {
  std::ifstream lines(file);
  // A worker that was killed may leave its last line without an end.
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    const auto range = Json::parse(line).get<protocol::LoggedRange>();
    const auto [means, first_run] = counters.try_emplace(range.name, range.counters);
    for (std::size_t call = 0; call < range.begins.size(); ++call) {
      index.add(range.name, range.begins[call], range.ends.at(call));
      if (first_run) totals.add_calls(range.name, 1, range.ends[call] - range.begins[call]);
    }
    if (!first_run) continue;
    for (auto& [name, value] : means->second) value /= static_cast<double>(range.begins.size());
  }
}

}  // namespace opbench::profilers
