#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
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
  std::uint32_t thread = 0;
  Index parent = none;  ///< The innermost operator or label round it, or round its launch.
  Index module = none;  ///< The innermost module round it.
  Index collective = none;
  SpanKind kind = SpanKind::op;
  bool backward = false;  ///< An autograd node.

  Nanoseconds end() const { return start + duration; }
  bool on_gpu() const { return kind >= SpanKind::kernel; }
  bool is_call() const { return kind == SpanKind::op || kind == SpanKind::label; }
};

/// A CPU thread, or a GPU stream.
struct Thread {
  std::string process, name;
};

/// The start of a forward operator, and that of its autograd node.
struct BackwardFlow {
  struct End {
    std::uint32_t thread = 0;
    Nanoseconds time{};
  };
  std::optional<End> forward, backward;
};

/// A Kineto trace, or an execution trace seen as one.
struct Timeline {
  Names names;
  std::vector<Span> spans;
  std::vector<Thread> threads;
  std::vector<Collective> collectives;
  std::map<std::int64_t, BackwardFlow> flows;
  std::map<std::string, std::int64_t> events_by_category;  ///< Every event, as its `cat` is written.
  bool timed = true;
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
};

inline bool is_step_label(const std::string& name) { return name.starts_with("ProfilerStep#"); }

/// Sorts the spans by thread and start, and works out what lies inside what, and what launched the GPU's
/// work.
void nest(Timeline& timeline, const std::string& file);

/// Sets each span's `gpu` from the parents of the GPU's spans.
void add_up_gpu_time(Timeline& timeline);

}  // namespace opbench::trace
