#pragma once

#include "trace/read/execution_trace.h"
#include "trace/read/load.h"
#include "trace/read/timeline.h"

namespace opbench::trace {

/// An execution trace as the tables want it. It has times only if it was linked.
Timeline timeline_of(const ExecutionTrace& trace, bool with_shapes);
Timeline timeline_of(Trace trace, bool with_shapes);

}  // namespace opbench::trace
