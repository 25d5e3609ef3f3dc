#pragma once

#include "protocol/replay.h"
#include "trace/read/execution_trace.h"

namespace opbench::trace {

/// Turns a step into calls on numbered tensors. Throws InputError if it has no operator.
protocol::ReplayPlan plan_replay(const ExecutionTrace& trace, const Step& step, bool for_cpu);

/// A hash of a step's top-level operators and their arguments. It leaves out ids, which differ between runs.
std::uint64_t fingerprint(const ExecutionTrace& trace, const Step& step);

}  // namespace opbench::trace
