#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "opbench/workload.h"
#include "protocol/settings.h"

namespace opbench::timing {

/// One pass of a workload, in the form that a sampler repeats.
struct TimedPass {
  /// The only timed part. Replaces a copy of `arguments` on the stack with the outputs.
  std::function<void(Stack&)> call;
  Stack arguments;
  bool grad_mode = false;
  /// Undoes what calls did, so that the next finds things as the first did.
  std::function<void()> reset = [] {};
  /// Tells which draw the inputs hold. Null where they have only one.
  std::shared_ptr<inputs::Draws> draws;
  /// As `reset`, but the next call finds the values of that draw. Empty where it cannot.
  std::function<void(std::uint64_t)> redraw;
  /// Makes now what the first `redraw` would make, beside the inputs' own pools.
  std::function<void()> prepare_draws = [] {};
  /// What the next call will read.
  std::function<std::vector<at::Tensor>()> operands = [] { return std::vector<at::Tensor>(); };
  /// How many calls, up to the number wanted, can follow one reset before values drift.
  std::function<std::int64_t(std::int64_t)> longest_block = [](std::int64_t wanted) { return wanted; };
  /// The size of the copies that `reset` keeps, which is no part of the operator's peak memory.
  std::int64_t spare_bytes = 0;
};

/// The tensors among its arguments, then its state.
std::vector<at::Tensor> operands_of(const Workload& workload);

/// The result keeps what it needs of the workload, and leaves the inputs as it found them when it is
/// destroyed. Nothing for a backward pass with nothing to differentiate.
std::optional<TimedPass> timed_pass(const Workload& workload, protocol::Pass pass,
                                    const protocol::Settings& settings);

}  // namespace opbench::timing
