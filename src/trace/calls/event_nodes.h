#pragma once

#include <functional>
#include <string>
#include <vector>

#include "trace/link/link.h"
#include "trace/read/execution_trace.h"
#include "trace/read/timeline.h"

// Makes the nodes of an execution trace out of a Kineto trace with shapes, so that calls are found in both by
// the same code. An event holds less than a node, and this is what stands in:
//
// - It does not name its overload. That is the one whose parameters fit the recorded types best.
// - It has the same blank for None and for a value that Kineto does not keep. The parameter tells which: an
//   optional one is None, a device is the model's, and a string has its default.
// - It does not give the dtype of a list of tensors. That is taken from the calls inside it, or else from the
//   latest tensor with as many elements.
// - It does not say where a tensor lies. In a trace with GPU work that is the GPU, unless a copy shows
// otherwise.
// - It has no outputs and no tensor ids, so its calls can become cases, but cannot be replayed.
namespace opbench::trace {

/// Gives the schemas of all the operators that a worker has.
using SchemaSource = std::function<std::vector<std::string>()>;

/// Fills `nodes`, and returns their link to the events, with a warning for each kind of guess. The timeline
/// must have been read with `keep_inputs`. Throws InputError if it has no shapes.
Link make_event_nodes(const Timeline& timeline, const SchemaSource& schemas, ExecutionTrace& nodes);

}  // namespace opbench::trace
