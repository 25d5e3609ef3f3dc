#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "spec/case/recorded_step.h"

// What the row of a replayed step keeps beside its times.
namespace opbench::results {

struct SkippedCalls {
  std::string name;
  std::int64_t count = 0;
  std::string reason;
};
OPBENCH_JSON_FIELDS(SkippedCalls, name, count, reason)

/// All calls of one operator. The bytes are the most of any call, under --profile-memory.
struct ReplayedOperator {
  std::string name;
  std::int64_t count = 0;
  double total_us = 0, share = 0;
  std::optional<std::int64_t> allocated_bytes, reserved_bytes, growth_bytes;
};
OPBENCH_JSON_FIELDS(ReplayedOperator, name, count, total_us, share, allocated_bytes, reserved_bytes,
                    growth_bytes)

struct CallMemory {
  std::int64_t node = 0;
  std::string name;
  std::int64_t allocated_bytes = 0, reserved_bytes = 0, growth_bytes = 0;
};
OPBENCH_JSON_FIELDS(CallMemory, node, name, allocated_bytes, reserved_bytes, growth_bytes)

struct ReplayedCalls {
  std::int64_t ops = 0, replayed = 0, skipped = 0;
  std::vector<SkippedCalls> skips;
  std::vector<ReplayedOperator> operators;  ///< The costliest first.
  /// Under --profile-memory.
  std::optional<std::int64_t> allocated_bytes, reserved_bytes;
  std::optional<std::vector<CallMemory>> memory;
};
OPBENCH_JSON_FIELDS(ReplayedCalls, ops, replayed, skipped, skips, operators, allocated_bytes, reserved_bytes,
                    memory)

/// In JSON, the fields of both parts stand side by side.
struct ReplayedStep {
  ReplayedCalls calls;
  std::optional<spec::RecordedStep> coverage;
};
void to_json(Json& json, const ReplayedStep& step);
void from_json(const Json& json, ReplayedStep& step);

/// The members `recorded_us`, `covered_us` and `uncovered`, which are null with no step.
Json coverage_fields(const std::optional<spec::RecordedStep>& step);

}  // namespace opbench::results
