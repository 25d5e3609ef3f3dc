#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "text/json.h"

namespace opbench::spec {

/// The notes in which an extracted config has the step's times, and each case's part of them in microseconds.
inline constexpr auto recorded_step_note = "_recorded_step";
inline constexpr auto recorded_time_note = "_recorded_us";

struct UncoveredTime {
  std::string cause;
  double us = 0;

  bool operator==(const UncoveredTime&) const = default;
};
OPBENCH_JSON_FIELDS(UncoveredTime, cause, us)

/// The time of a model's step by its Kineto trace, and how much of it some cases or a replay stand for.
struct RecordedStep {
  double recorded_us = 0, covered_us = 0;
  std::vector<UncoveredTime> uncovered;  ///< The rest, largest first.
  bool gpu_time = false;                 ///< The times are those of the GPU's work, and not the host's.
  std::int64_t steps = 1;                ///< How many steps the times add up.
  bool slowed = false;                   ///< The times are of a step that a full recording slowed.

  bool operator==(const RecordedStep&) const = default;
};
OPBENCH_JSON_FIELDS(RecordedStep, recorded_us, covered_us, uncovered, gpu_time, steps, slowed)

}  // namespace opbench::spec
