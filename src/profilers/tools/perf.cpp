#include <sstream>

#include "profilers/tool.h"
#include "text/strings.h"

namespace opbench::profilers {
namespace {

/// perf knows no ranges, so it stamps its samples by the clock of the worker's log. The CPU clock is an event
/// that every machine has, and its period is a time. Without -N and -B perf would copy libtorch into
/// ~/.debug.
os::Command perf_command(const Launch& launch) {
  Strings argv{launch.program, "record", "-N", "-B", "-k", "CLOCK_MONOTONIC", "-e", "cpu-clock"};
  if (!launch.user_gave({"-F", "--freq", "-c", "--count"})) argv = argv + Strings{"-F", "9973"};
  return {argv + launch.user_args + Strings{"-o", launch.folder / "perf.data", "--"} + launch.child};
}

struct Sample {
  std::int64_t time = 0, period = 0;
  std::string event, function;
};

/// " 1355.743819121:   100000 cpu-clock:   7f53dea94832 at::native::add (/lib/libtorch_cpu.so)"
std::optional<Sample> parse_sample(const std::string& line) {
  std::istringstream words(line);
  Sample sample;
  std::int64_t seconds = 0;
  char point = 0, colon = 0;
  std::string address, rest;
  words >> seconds >> point >> sample.time >> colon >> sample.period >> sample.event >> address;
  if (!std::getline(words, rest) || point != '.' || colon != ':') return std::nullopt;
  sample.time += seconds * 1'000'000'000;
  sample.event.pop_back();
  const auto library = std::min(rest.find(" (/"), rest.rfind(" ("));
  sample.function = text::trim(rest.substr(0, library));
  if (sample.function == "[unknown]" && library != std::string::npos)
    sample.function =
        "[unnamed code] (" + std::filesystem::path(rest.substr(library + 2)).filename().string();
  return sample;
}

void keep_largest(std::vector<Kernel>& functions) {
  constexpr std::size_t kept = 30;
  if (functions.size() <= kept + 1) return;
  Kernel others{.name = text::concat("[", functions.size() - kept, " other functions]"), .total_us = 0};
  for (; functions.size() > kept; functions.pop_back()) {
    others.count += functions.back().count;
    *others.total_us += *functions.back().total_us;
  }
  functions.push_back(others);
}

RangeProfiles read_perf(const Launch& launch) {
  LoggedRanges log(launch.range_log());
  std::istringstream lines(launch.run({launch.program, "script", "-i", launch.folder / "perf.data", "--ns",
                                       "-G", "-F", "time,period,event,ip,sym,dso"}));
  std::map<std::string, Counters> sampled;
  for (std::string line; std::getline(lines, line);) {
    const auto sample = parse_sample(line);
    const std::string* range = sample ? log.index.range_at(sample->time) : nullptr;
    if (range == nullptr) continue;
    if (sample->event.starts_with("cpu-clock"))
      log.totals.add_launches(*range, sample->function, 1, sample->period);
    else
      sampled[*range][sample->event + " (sampled)"] += static_cast<double>(sample->period);
  }
  RangeProfiles profiles = log.totals.profiles();
  for (auto& [range, profile] : profiles) {
    keep_largest(profile.kernels);
    profile.counters = log.counters[range];
    for (const auto& [event, total] : sampled[range])
      profile.counters[event] = total / static_cast<double>(profile.calls);
  }
  return profiles;
}

}  // namespace

Tool perf() {
  const std::string forbidden =
      "The kernel does not let this user sample. Ask for `sysctl kernel.perf_event_paranoid=2` or lower; a "
      "container also needs --cap-add PERFMON";
  return {
      .name = "perf",
      .title = "Linux perf, for CPUs",
      .programs = {"perf"},
      .install = "It is the package linux-perf on Debian and conda-forge, and linux-tools-generic on Ubuntu",
      .reserved = {"-o", "--output", "-k", "--clockid", "--"},
      .iteration = 3,
      .least_time = 0.1,
      .log =
          [](const Launch& launch) {
            return protocol::RangeLog{.file = launch.range_log(), .counters = true};
          },
      .command = perf_command,
      .remedies = {{"perf_event_paranoid", forbidden},
                   {"no permission to enable", forbidden},
                   {"perf not found for kernel", "Install the linux-tools package of the running kernel"}},
      .sees = Sees::functions,
      .report = [](const Launch& launch) { return launch.folder / "perf.data"; },
      .read = read_perf};
}

}  // namespace opbench::profilers
