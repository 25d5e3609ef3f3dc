#pragma once

#include <string_view>
#include <vector>

#include "trace/read/execution_trace.h"

// Which of a trace's nested operators to call again. As a rule it is the outermost, whose inner calls then
// happen by themselves. That fails where the outer one acted on a mode of its process, which neither a case
// nor a replay has: autocast, or a switch such as torch.backends.mkldnn.enabled. Its inner calls, though, are
// what that mode made of it, and need no mode. So such an operator is opened, and those calls take its place.
namespace opbench::trace {

/// An operator's node, and the operators inside it at any depth, in the order in which they started.
struct OperatorTree {
  Index node = none;
  std::vector<Index> inner;

  /// Whether the name of an inner operator begins so.
  bool ran(const ExecutionTrace& trace, std::string_view prefix) const;
};

/// The trees of the operators directly inside.
std::vector<OperatorTree> branches_of(const ExecutionTrace& trace, const OperatorTree& tree);

/// Autocast converts an operator's inputs and calls it again. That shows as a call of `aten::to` for each
/// cast that was not cached, and then a child of the same schema.
bool ran_under_autocast(const ExecutionTrace& trace, const OperatorTree& tree);

/// Whether the operator has several backends, and left to itself might not choose the one that it ran.
/// `library_in_use` says that some convolution of the step ran in oneDNN, cuDNN or MIOpen.
bool ran_a_chosen_backend(const ExecutionTrace& trace, const OperatorTree& tree, bool for_cpu,
                          bool library_in_use);

bool is_library_convolution(std::string_view name);

}  // namespace opbench::trace
