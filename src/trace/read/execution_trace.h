#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/read/timeline.h"

namespace opbench::trace {

enum class NodeKind : std::uint8_t {
  root,
  thread,
  op,      ///< A dispatcher operator: it has a schema.
  triton,  ///< A kernel that torch.compile made.
  label,   ///< Anything else on the CPU, autograd nodes included.
  kernel,  ///< The last two are the GPU's work in a linked trace.
  copy
};

struct Node {
  std::int64_t id = 0, parent_id = 0, record_function = 0, thread = 0;
  NameId name = 0, schema = 0, tensor_range = 0;
  Index parent = none;    ///< An orphan's is its thread.
  Index outer_op = none;  ///< The outermost operator round it.
  NodeKind kind = NodeKind::label;
  bool timed = false;  ///< Nodes have times only in a linked trace.
  Nanoseconds start{}, duration{}, self{};
  /// JSON objects of `values`, `shapes`, `types` and `strides`. Few commands need them parsed.
  std::string inputs, outputs;

  bool is_top_level_op() const { return kind == NodeKind::op && outer_op == none; }
};

struct ExecutionTrace {
  std::string file, schema;
  std::optional<std::int64_t> process;
  Names names;
  std::vector<Node> nodes;  ///< By id, which is the order in which they started.
  std::int64_t orphans = 0;

  /// Kept only for writing the trace back: the top-level members but `nodes`, and each node by its id.
  std::map<std::string, std::string> header_json;
  std::map<std::int64_t, std::string> node_json;

  const std::string& name_of(const Node& node) const { return names[node.name]; }
};

/// Sorts the nodes and joins each to its parent. Throws InputError for a cycle or a chain that is too deep.
void build_tree(ExecutionTrace& trace);

/// Nodes from `first` up to `past`. On a GPU the backward pass is not below its step's label, so a step is
/// everything from one label to the next.
struct Step {
  std::string name;
  Index first = 0, past = 0;
};

std::vector<Step> steps_of(const ExecutionTrace& trace);

/// `choice` is the N of a label ProfilerStep#N, "all", or "first", which is all where there are no labels.
Step choose_step(const ExecutionTrace& trace, const std::string& choice);

}  // namespace opbench::trace
