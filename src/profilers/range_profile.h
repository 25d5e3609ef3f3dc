#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "text/json.h"

namespace opbench::profilers {

using Counters = std::map<std::string, double>;

/// A GPU kernel, or a function that perf sampled, over all the calls of one range.
struct Kernel {
  std::string name;
  std::int64_t count = 0;  ///< Launches, or samples.
  std::optional<double> total_us;
  Counters counters;  ///< Means over the launches.
};
OPBENCH_JSON_FIELDS(Kernel, name, count, total_us, counters)

/// What a tool saw in one pass of one case.
struct RangeProfile {
  std::int64_t calls = 0;
  std::optional<double> range_us;  ///< The host's time in all the calls, under the tool.
  Counters counters;               ///< Means over the calls.
  std::vector<Kernel> kernels;     ///< Longest first.
};
OPBENCH_JSON_FIELDS(RangeProfile, calls, range_us, counters, kernels)

/// As much of a kernel's or a function's name as a line has room for.
std::string cut_short(const std::string& name);

/// By the name of the range.
using RangeProfiles = std::map<std::string, RangeProfile>;

/// Sums launches into profiles.
class RangeTotals {
 public:
  void add_calls(const std::string& range, std::int64_t calls, std::optional<double> nanoseconds);
  void add_launches(const std::string& range, const std::string& kernel, std::int64_t count,
                    std::optional<double> nanoseconds);
  /// One launch's value of a counter.
  void add_counter(const std::string& range, const std::string& kernel, const std::string& counter,
                   double value);

  RangeProfiles profiles() const;

 private:
  struct Sum {
    Kernel kernel;
    std::map<std::string, std::int64_t> readings;
  };
  RangeProfiles ranges_;
  std::map<std::string, std::map<std::string, Sum>> kernels_;
};

/// Says which range a moment lies in. The ranges must not overlap.
class RangeIndex {
 public:
  void add(const std::string& range, std::int64_t begin, std::int64_t end) {
    by_begin_[begin] = {end, range};
  }
  const std::string* range_at(std::int64_t time) const;

 private:
  std::map<std::int64_t, std::pair<std::int64_t, std::string>> by_begin_;
};

/// The worker's own log of its ranges. A tool may have run it several times; the calls are those of one run.
struct LoggedRanges {
  explicit LoggedRanges(const std::filesystem::path& file);
  RangeIndex index;
  RangeTotals totals;
  std::map<std::string, Counters> counters;  ///< Means over each range's calls.
};

}  // namespace opbench::profilers
