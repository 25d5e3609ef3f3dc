#include "trace/read/execution_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "text/error.h"
#include "text/strings.h"

namespace opbench::trace {
namespace {

void find_parents(ExecutionTrace& trace) {
  std::vector<Node>& nodes = trace.nodes;
  std::unordered_map<std::int64_t, Index> threads;
  Index root = none;
  for (Index i = 0; i < std::ssize(nodes); ++i) {
    if (i > 0 && nodes[i].id == nodes[i - 1].id) {
      throw InputError(fmt::format("{}: two nodes have the id {}. Did two processes write this file?",
                                   trace.file, nodes[i].id));
    }
    if (nodes[i].kind == NodeKind::thread) threads.emplace(nodes[i].thread, i);
    if (nodes[i].kind == NodeKind::root) root = i;
  }
  for (Node& node : nodes) {
    if (node.kind == NodeKind::root) continue;
    const auto parent = std::ranges::lower_bound(nodes, node.parent_id, {}, &Node::id);
    if (parent != nodes.end() && parent->id == node.parent_id) {
      node.parent = static_cast<Index>(parent - nodes.begin());
      continue;
    }
    ++trace.orphans;
    const auto thread = threads.find(node.thread);
    node.parent = node.kind != NodeKind::thread && thread != threads.end() ? thread->second : root;
  }
}

/// Visits each node once, after its ancestors. A parent's id can be garbage and above its child's.
void find_outer_ops(ExecutionTrace& trace) {
  constexpr int unseen = 0, on_path = -1;
  std::vector<Node>& nodes = trace.nodes;
  std::vector<int> depths(nodes.size(), unseen);
  std::vector<Index> path;
  for (Index i = 0; i < std::ssize(nodes); ++i) {
    Index at = i;
    for (; at != none && depths[at] == unseen; at = nodes[at].parent) {
      depths[at] = on_path;
      path.push_back(at);
    }
    if (at != none && depths[at] == on_path) {
      throw InputError(fmt::format("{}: node {} is its own ancestor: the parent ids form a cycle", trace.file,
                                   nodes[at].id));
    }
    for (; !path.empty(); path.pop_back()) {
      Node& node = nodes[path.back()];
      depths[path.back()] = node.parent == none ? 1 : depths[node.parent] + 1;
      if (depths[path.back()] > deepest_nesting) {
        throw InputError(fmt::format("{}: node {} has a chain of parents more than {} deep", trace.file,
                                     node.id, deepest_nesting));
      }
      if (node.parent != none)
        node.outer_op = nodes[node.parent].is_top_level_op() ? node.parent : nodes[node.parent].outer_op;
    }
  }
}

}  // namespace

void build_tree(ExecutionTrace& trace) {
  std::ranges::sort(trace.nodes, {}, &Node::id);
  find_parents(trace);
  find_outer_ops(trace);
}

std::vector<Step> steps_of(const ExecutionTrace& trace) {
  std::vector<Step> steps;
  const auto count = static_cast<Index>(trace.nodes.size());
  for (Index i = 0; i < count; ++i) {
    if (trace.nodes[i].kind != NodeKind::label || !is_step_label(trace.name_of(trace.nodes[i]))) continue;
    if (!steps.empty()) steps.back().past = i;
    steps.push_back({trace.name_of(trace.nodes[i]), i, count});
  }
  // A loop's final `step()` begins a step that never runs.
  const auto is_work = [](const Node& node) {
    return node.kind == NodeKind::op || node.kind == NodeKind::triton;
  };
  if (steps.size() > 1 && std::none_of(trace.nodes.begin() + steps.back().first, trace.nodes.end(), is_work))
    steps.pop_back();
  return steps;
}

Step choose_step(const ExecutionTrace& trace, const std::string& choice) {
  const std::vector<Step> steps = steps_of(trace);
  if (choice == "all" || (choice == "first" && steps.empty()))
    return {"all", 0, static_cast<Index>(trace.nodes.size())};
  std::vector<std::string> choices;
  for (const Step& step : steps) {
    choices.push_back(step.name.substr(step.name.find('#') + 1));
    if (choice == "first" || choice == choices.back()) return step;
  }
  choices.emplace_back("all");
  throw InputError(fmt::format("{}: it has no step \"{}\". Give --step one of: {}", trace.file, choice,
                               text::join(choices, ", ")));
}

}  // namespace opbench::trace
