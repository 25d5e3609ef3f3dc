#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/settings.h"
#include "spec/case/case.h"

// Requests that run a case to watch it, and not to time it.
namespace opbench::protocol {

/// The push/pop range round each measured call. Tools' filters trip on most characters but these.
inline std::string range_name(const spec::Case& c, Pass pass) {
  std::string name = "case_" + c.key + "_" + name_of(pass);
  for (char& letter : name) letter = letter == '-' ? '_' : letter;
  return name;
}

/// What stands for a character of a name in a trace, where libtorch's writers would break their JSON on it.
inline char plain_in_trace(char c) {
  return c == '"' ? '\'' : c == '\\' ? '/' : static_cast<unsigned char>(c) < ' ' ? ' ' : c;
}

/// Each pass of a case, one call at a time, with the caches as the settings leave them.
struct Calls {
  spec::Case subject;
  Settings settings;
  std::int64_t warmup = 1, iteration = 1;
  double least_time = 0;  ///< Seconds. Short calls are repeated beyond `iteration` until they add up to it.
};
OPBENCH_JSON_FIELDS(Calls, subject, settings, warmup, iteration, least_time)

/// Where the worker notes its ranges, for a tool that cannot see them but has a clock.
struct RangeLog {
  std::string file;
  bool boot_clock = false;  ///< CLOCK_BOOTTIME, and not CLOCK_MONOTONIC.
  bool counters = false;
};
OPBENCH_JSON_FIELDS(RangeLog, file, boot_clock, counters)

/// A line of that file.
struct LoggedRange {
  std::string name;
  std::vector<std::int64_t> begins, ends;  ///< Nanoseconds, one of each for a call.
  std::map<std::string, double> counters;  ///< The CPU's, summed over the calls.
};
OPBENCH_JSON_FIELDS(LoggedRange, name, begins, ends, counters)

/// Makes the calls inside NVTX and ROCTx ranges. The reply counts those of each range.
struct Profile {
  static constexpr auto kind = "profile";
  using Reply = std::map<std::string, std::int64_t>;
  Calls calls;
  std::optional<RangeLog> log;
};
OPBENCH_JSON_FIELDS(Profile, calls, log)

struct Cupti {
  std::vector<std::string> metrics;
  bool per_kernel = false;
};
OPBENCH_JSON_FIELDS(Cupti, metrics, per_kernel)

/// Fails with the reason if this libtorch cannot write a Kineto trace, or one with these counters.
struct CheckKineto {
  static constexpr auto kind = "check_kineto";
  using Reply = bool;
  std::optional<Cupti> cupti;
};
OPBENCH_JSON_FIELDS(CheckKineto, cupti)

/// Writes the calls to either file or both, under PARAM's labels. The reply is the worker's process id.
struct Capture {
  static constexpr auto kind = "capture";
  using Reply = std::int64_t;
  Calls calls;
  std::string execution_trace, kineto_trace;
  std::optional<Cupti> cupti;
};
OPBENCH_JSON_FIELDS(Capture, calls, execution_trace, kineto_trace, cupti)

/// An operator, a label or a GPU kernel, as Kineto saw it.
struct Event {
  std::string name;
  std::vector<std::string> inputs;
  std::int64_t start_ns = 0, duration_ns = 0;
  std::uint64_t thread = 0;
  std::uint64_t correlation = 0;  ///< An operator's own number; for a kernel, that of its operator.
  bool on_device = false;
};
OPBENCH_JSON_FIELDS(Event, name, inputs, start_ns, duration_ns, thread, correlation, on_device)

/// Who called an operator, innermost first.
struct NativeStack {
  std::string op_name;
  std::vector<std::string> frames;
};
OPBENCH_JSON_FIELDS(NativeStack, op_name, frames)

struct Explanation {
  std::vector<Event> events;
  std::map<std::string, std::vector<NativeStack>> stacks;  ///< By pass: one call's operators, as they began.
};
OPBENCH_JSON_FIELDS(Explanation, events, stacks)

struct Explain {
  static constexpr auto kind = "explain";
  using Reply = Explanation;
  Calls calls;
  bool backtrace = false;
};
OPBENCH_JSON_FIELDS(Explain, calls, backtrace)

}  // namespace opbench::protocol
