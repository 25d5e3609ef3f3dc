#pragma once

#include <vector>

#include "trace/read/execution_trace.h"
#include "trace/read/json_reader.h"

namespace opbench::trace {

/// Reads the `nodes` array of an execution trace, in the flat or the nested layout. Where the file is cut
/// short, `trace` holds the whole nodes before the cut.
void read_nodes(JsonReader& json, bool keep_json, ExecutionTrace& trace);

}  // namespace opbench::trace
