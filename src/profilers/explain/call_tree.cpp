#include "profilers/explain/call_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "profilers/range_profile.h"
#include "text/strings.h"
#include "text/units.h"

namespace opbench::profilers {
namespace {

using protocol::Event;

std::int64_t end_of(const Event& event) { return event.start_ns + event.duration_ns; }

CallNode node_of(const Event& event) {
  const double time = static_cast<double>(event.duration_ns) / 1000;
  return {.name = event.name,
          .inputs = event.inputs,
          .time_us = time,
          .self_us = time,
          .kernel = event.on_device};
}

class TreeBuilder {
 public:
  TreeBuilder(const std::vector<Event>& events, const Event& call,
              std::span<const protocol::NativeStack> stacks)
      : stacks_(stacks) {
    for (const Event& event : events) {
      if (event.on_device)
        kernels_[event.correlation].push_back(&event);
      else if (&event != &call && event.thread == call.thread && event.start_ns >= call.start_ns &&
               end_of(event) <= end_of(call))
        operators_.push_back(&event);
    }
    std::ranges::sort(operators_, {},
                      [](const Event* event) { return std::pair(event->start_ns, -event->duration_ns); });
  }

  /// Operators nest by time, and a kernel belongs to the one that launched it, whenever it ran.
  CallNode build(const Event& event, bool is_root) {
    CallNode node = node_of(event);
    const protocol::NativeStack* stack = is_root ? nullptr : take_stack(event.name);
    while (next_ < operators_.size() && operators_[next_]->start_ns < end_of(event))
      node.self_us -= node.children.emplace_back(build(*operators_[next_++], false)).time_us;
    node.self_us = std::max(node.self_us, 0.0);
    if (stack != nullptr && node.children.empty()) node.stack = stack->frames;
    if (event.correlation == 0) return node;
    for (const Event* kernel : kernels_[event.correlation]) node.children.push_back(node_of(*kernel));
    return node;
  }

 private:
  /// The stacks come from another call, so one that does not fit is not shown.
  const protocol::NativeStack* take_stack(const std::string& name) {
    if (stacks_.empty() || stacks_.front().op_name != name) return nullptr;
    return &std::exchange(stacks_, stacks_.subspan(1)).front();
  }

  std::vector<const Event*> operators_;
  std::size_t next_ = 0;
  std::map<std::uint64_t, std::vector<const Event*>> kernels_;
  std::span<const protocol::NativeStack> stacks_;
};

/// The dispatcher's own frames and those with no name are most of a stack. The result file has them.
bool is_plumbing(const std::string& frame) {
  return frame.starts_with("libtorch_cpu.so+") || frame.starts_with("libopbench.so+") ||
         frame.starts_with("std::") || frame.find("::callBoxed(") != std::string::npos ||
         frame.find("::redispatch(") != std::string::npos;
}

void draw_children(const CallNode& parent, const std::string& indent, std::string& lines) {
  const auto shown = [](double microseconds) { return text::duration(Milliseconds(microseconds / 1000)); };
  for (const CallNode& node : parent.children) {
    const bool last = &node == &parent.children.back();
    const std::string below = indent + (last ? "   " : "│  ");
    const std::string what = node.kernel ? "[GPU] " + cut_short(node.name)
                             : node.inputs.empty()
                                 ? node.name
                                 : fmt::format("{}({})", node.name, text::join(node.inputs, ", "));
    lines += fmt::format("{:>10} {:>10}  {}{}{}\n", shown(node.time_us),
                         node.kernel ? "" : shown(node.self_us), indent, last ? "└─ " : "├─ ", what);
    for (const auto& frame : node.stack) {
      if (!is_plumbing(frame)) lines += fmt::format("{:23}{}  at {}\n", "", below, cut_short(frame));
    }
    draw_children(node, below, lines);
  }
}

}  // namespace

std::optional<CallNode> call_tree(const protocol::Explanation& explanation, protocol::Pass pass) {
  std::vector<const Event*> calls;
  for (const Event& event : explanation.events) {
    if (!event.on_device && event.name.starts_with("[param|") &&
        event.name.ends_with("|measure|" + name_of(pass) + "]"))
      calls.push_back(&event);
  }
  if (calls.empty()) return std::nullopt;
  std::ranges::sort(calls, {}, &Event::duration_ns);
  const Event& median = *calls[calls.size() / 2];
  std::span<const protocol::NativeStack> stacks;
  if (const auto found = explanation.stacks.find(name_of(pass)); found != explanation.stacks.end())
    stacks = found->second;
  return TreeBuilder(explanation.events, median, stacks).build(median, true);
}

std::string draw(const CallNode& root) {
  std::string lines = fmt::format("{:>10} {:>10}\n", "total", "self");
  draw_children(root, "", lines);
  return root.children.empty() ? "  The call ran no operator that libtorch's profiler sees.\n" : lines;
}

}  // namespace opbench::profilers
