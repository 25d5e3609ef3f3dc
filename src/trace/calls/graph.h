#pragma once

#include <string>

#include "trace/read/execution_trace.h"

namespace opbench::trace {

/// The data flow between a step's top-level operators as Graphviz DOT. Every edge joins an operator
/// and a tensor, and a tensor that is written in place gets a new node, so the graph has no cycle.
std::string graph(const ExecutionTrace& trace, const Step& step);

}  // namespace opbench::trace
