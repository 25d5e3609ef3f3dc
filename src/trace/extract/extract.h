#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "report/tables/table.h"
#include "spec/case/recorded_step.h"
#include "trace/calls/recording.h"

namespace opbench::trace {

struct ExtractOptions {
  std::string step = "all";  ///< As for choose_step.
  std::string device = "cpu";
  bool custom_ops = false;  ///< Keeps the operators of other libraries, which a run must then load.
  std::optional<std::int64_t> top;
};

struct Extract {
  std::string config;
  std::int64_t steps = 0;
  std::int64_t ops = 0;      ///< Calls in those steps.
  std::int64_t covered = 0;  ///< Those that the cases stand for.
  std::int64_t cases = 0;
  std::optional<spec::RecordedStep> times;
  std::vector<std::string> warnings;
};

/// A config of a step's distinct calls, each with its count. With recorded times, the costliest come first.
Extract extract(const Recording& recording, const ExtractOptions& options);

/// Says how much of the step the config stands for.
void write_extract_summary(std::ostream& out, const Extract& result, report::Format format);

/// The layout of its config, which a person's seldom has.
inline constexpr auto extract_mark = ": {\"config\": [\n    {\"";

}  // namespace opbench::trace
