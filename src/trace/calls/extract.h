#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/link/link.h"
#include "trace/read/execution_trace.h"

namespace opbench::trace {

struct ExtractOptions {
  std::string device = "cpu";
  bool custom_ops = false;  ///< Keeps the operators of other libraries, which a run must then load.
  /// What each node cost in the recorded run. With it, the costliest calls come first.
  std::vector<Nanoseconds> costs;
  std::optional<std::int64_t> top;
};

struct Extract {
  std::string config;
  std::int64_t ops = 0;      ///< Top-level calls in the step.
  std::int64_t covered = 0;  ///< Those that the cases stand for.
  std::int64_t cases = 0;
  std::optional<double> cost_share;  ///< The covered calls' part of the cost of all.
  std::vector<std::string> warnings;
};

/// A config of a step's distinct top-level calls, each with its count.
Extract extract(const ExecutionTrace& trace, const Step& step, const ExtractOptions& options);

/// By node: its GPU time if the trace has any, and else its own.
std::vector<Nanoseconds> node_costs(const Timeline& timeline, const Link& link);

/// The layout of its config, which a person's seldom has.
inline constexpr auto extract_mark = ": {\"config\": [\n    {\"";

}  // namespace opbench::trace
