#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "protocol/settings.h"

namespace opbench::protocol {

/// The operator that runs a plan. Its one input is the name of the plan's file.
inline constexpr auto replay_operator = "opbench.replay";

/// A position in ReplayPlan::tensors.
using Slot = std::size_t;

struct ReplayTensor {
  std::string dtype;
  std::vector<std::int64_t> shape, stride;
  std::int64_t offset = 0;
  bool on_cpu = false;  ///< Stays on the CPU whatever the device.
  /// The tensor whose memory it shares, or itself. Until a call returns it, it is a view of its owner; and
  /// an owner that no call returns is made up.
  Slot owner = 0;
};
OPBENCH_JSON_FIELDS(ReplayTensor, dtype, shape, stride, offset, on_cpu, owner)

struct ReplayCall {
  std::int64_t node = 0;
  std::string name;  ///< As the trace has it.
  /// What to run, as in a case. Each tensor's label is its slot. Any device but "cpu" means the worker's.
  std::string op_name;
  Json config;
  std::vector<Slot> outputs;  ///< One for each defined tensor that it returned.
  std::string skip;           ///< Why it cannot run, if that is known beforehand.
  bool cached = false;        ///< Its outputs last until the step ends, as autocast's casts of weights do.
};
OPBENCH_JSON_FIELDS(ReplayCall, node, name, op_name, config, outputs, skip, cached)

/// A step of a model: its operators in order, and the tensors that flow between them.
struct ReplayPlan {
  std::vector<ReplayTensor> tensors;
  std::vector<ReplayCall> calls;
};
OPBENCH_JSON_FIELDS(ReplayPlan, tensors, calls)

struct ReplayedCall {
  std::string skip;  ///< Empty if it ran.
  double time = 0;   ///< Milliseconds.
  /// Bytes, as the call returns and before its inputs are freed. `growth` is what it added to `allocated`.
  std::int64_t allocated = 0, reserved = 0, growth = 0;
};
OPBENCH_JSON_FIELDS(ReplayedCall, skip, time, allocated, reserved, growth)

/// Replays a plan apart from its timing, watching each call. The reply follows the plan's calls.
struct ProfileReplay {
  static constexpr auto kind = "profile_replay";
  using Reply = std::vector<ReplayedCall>;
  std::string plan_file;
  Settings settings;
  bool memory = false;
};
OPBENCH_JSON_FIELDS(ProfileReplay, plan_file, settings, memory)

}  // namespace opbench::protocol
