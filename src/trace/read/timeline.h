#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "trace/read/names.h"

namespace opbench::trace {

using Nanoseconds = std::chrono::nanoseconds;

/// A position in a trace's list of spans or nodes.
using Index = std::int32_t;
constexpr Index none = -1;

/// A trace that nests deeper than this is refused.
constexpr int deepest_nesting = 1000;

inline double microseconds(Nanoseconds time) { return static_cast<double>(time.count()) / 1000; }

/// Kinds that start at the same instant on a thread nest in this order.
enum class SpanKind : std::uint8_t { module, op, label, launch, kernel, copy, fill };

/// What a collective call says about itself.
struct Collective {
  std::string name;
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> group_size;
  std::string group_name;
  bool peer_memory = false;  ///< An operator whose own kernels move the data, with no NCCL or Gloo.
};

struct Span {
  Nanoseconds start{}, duration{};
  Nanoseconds self{};            ///< The duration less that of the operators and labels directly inside.
  Nanoseconds gpu{};             ///< GPU work launched from inside, at any depth.
  std::int64_t external_id = 0;  ///< Rises in start order on a thread.
  std::int64_t id = 0;           ///< The record function id on the CPU; else the correlation. 0: unknown.
  std::int64_t sequence = -1;    ///< Autograd's number, which a forward and a backward operator share.
  NameId name = 0;
  NameId shapes = 0;  ///< The inputs' dimensions, as JSON.
  /// For a module, its class. For an operator that was read with `keep_inputs`, a JSON array of its inputs'
  /// types, strides and values.
  NameId details = 0;
  std::uint32_t thread = 0;
  Index parent = none;  ///< The innermost operator or label round it, or round its launch.
  Index module = none;  ///< The innermost module round it.
  Index launch = none;  ///< For GPU work, the call of the runtime or driver that queued it.
  Index collective = none;
  SpanKind kind = SpanKind::op;
  bool queued_earlier = false;  ///< GPU work that was launched before the recording began.
  bool backward = false;        ///< An autograd node.

  Nanoseconds end() const { return start + duration; }
  bool on_gpu() const { return kind >= SpanKind::kernel; }
  bool is_call() const { return kind == SpanKind::op || kind == SpanKind::label; }
};

/// A CPU thread, or a GPU stream.
struct Thread {
  std::string process, name;
};

/// An arrow from the start of one span to that of another.
struct Flow {
  struct End {
    std::uint32_t thread = 0;
    Nanoseconds time{};
  };
  std::optional<End> from, to;
};

/// A Kineto trace, or an execution trace seen as one.
struct Timeline {
  Names names;
  std::vector<Span> spans;
  std::vector<Thread> threads;
  std::vector<Collective> collectives;
  std::map<std::int64_t, Flow> backward_flows;             ///< From a forward operator to its autograd node.
  std::map<std::string, std::int64_t> events_by_category;  ///< Every event, as its `cat` is written.
  bool timed = true;
  bool slowed = false;      ///< Its host times are of a step that was recorded in full.
  bool from_nodes = false;  ///< Made from an execution trace.
  std::optional<std::int64_t> rank, world_size;
  std::string backend, device;
  /// Kept only for writing the trace back: the top-level members but `traceEvents`, and every event.
  std::map<std::string, std::string> header_json;
  std::vector<std::string> event_json;

  const std::string& name_of(const Span& span) const { return names[span.name]; }
  /// The nearest operator round a span, passing over labels.
  Index enclosing_op(const Span& span) const {
    Index at = span.parent;
    while (at != none && spans[at].kind != SpanKind::op) at = spans[at].parent;
    return at;
  }
  /// Whether GPU work ran as part of a CUDA or HIP graph, whose operators ran only when it was captured.
  bool in_graph_launch(const Span& work) const {
    return work.launch != none && name_of(spans[work.launch]).find("GraphLaunch") != std::string::npos;
  }
};

using Interval = std::pair<Nanoseconds, Nanoseconds>;

/// The time during which at least one of the intervals is open.
Nanoseconds union_length(std::vector<Interval> intervals);

/// Whether it is a kernel of NCCL or RCCL.
bool is_collective_kernel(const Timeline& timeline, const Span& span);

inline bool is_step_label(const std::string& name) { return name.starts_with("ProfilerStep#"); }

/// Sorts the spans by thread and start, and works out what lies inside what, and what launched the GPU's
/// work.
void nest(Timeline& timeline, const std::string& file, std::vector<std::string>& warnings);

/// Sets each span's `gpu` from the parents of the GPU's spans.
void add_up_gpu_time(Timeline& timeline);

}  // namespace opbench::trace
