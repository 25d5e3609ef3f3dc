#include "trace/tables/node_timeline.h"

#include <algorithm>

#include "trace/read/values.h"

namespace opbench::trace {
namespace {

/// The positions of `record_param_comms`'s inputs differ by version, but its name is always the first string,
/// followed by two lists of splits and then by numbers of which the last is the group's size.
Collective collective_of(const std::string& node_name, const Values& inputs) {
  Collective call{.name = node_name};
  for (const Tensor* tensor : tensors_in(inputs))
    call.bytes = call.bytes.value_or(0) + tensor->elements * tensor->item_size;
  bool named = false;
  for (const Value& value : inputs) {
    if (const auto* name = value.as<std::string>(); name != nullptr && !named) {
      call.name = *name;
      named = true;
    }
    if (named && value.as<std::int64_t>() != nullptr) call.group_size = *value.as<std::int64_t>();
  }
  return call;
}

SpanKind span_kind(NodeKind kind) {
  if (kind == NodeKind::kernel) return SpanKind::kernel;
  if (kind == NodeKind::copy) return SpanKind::copy;
  return kind == NodeKind::op ? SpanKind::op : SpanKind::label;
}

}  // namespace

Timeline timeline_of(const ExecutionTrace& trace, bool with_shapes) {
  Timeline timeline;
  timeline.timed = std::ranges::any_of(trace.nodes, &Node::timed);
  timeline.threads.emplace_back();
  timeline.from_nodes = true;
  std::vector<Index> span_of(trace.nodes.size(), none);
  for (std::size_t i = 0; i < trace.nodes.size(); ++i) {
    const Node& node = trace.nodes[i];
    // In a linked trace, a node that found no event would count as a call that took no time.
    if (node.kind == NodeKind::root || node.kind == NodeKind::thread || node.timed != timeline.timed)
      continue;
    const std::string& name = trace.name_of(node);
    span_of[i] = static_cast<Index>(timeline.spans.size());
    Span& span = timeline.spans.emplace_back(Span{node.start, node.duration, node.self});
    span.kind = span_kind(node.kind);
    span.name = timeline.names.add(name);
    if (with_shapes) span.shapes = timeline.names.add(shapes_text(inputs_of(trace, node)));
    if (name == "record_param_comms" || name.starts_with("gloo:")) {
      span.collective = static_cast<Index>(timeline.collectives.size());
      timeline.collectives.push_back(collective_of(name, inputs_of(trace, node)));
    }
  }
  for (std::size_t i = 0; i < trace.nodes.size(); ++i) {
    if (span_of[i] != none && trace.nodes[i].parent != none)
      timeline.spans[span_of[i]].parent = span_of[trace.nodes[i].parent];
  }
  add_up_gpu_time(timeline);
  return timeline;
}

Timeline timeline_of(Trace trace, bool with_shapes) {
  if (auto* timeline = std::get_if<Timeline>(&trace.content)) return std::move(*timeline);
  return timeline_of(std::get<ExecutionTrace>(trace.content), with_shapes);
}

}  // namespace opbench::trace
