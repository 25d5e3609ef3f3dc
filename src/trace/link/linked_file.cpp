// Writes Chakra's linked JSON. Nodes keep their ids, so that they can be looked up in the original.
#include <algorithm>
#include <map>
#include <ostream>

#include "text/json.h"
#include "trace/link/link.h"
#include "trace/read/json_reader.h"

namespace opbench::trace {
namespace {

/// Whole microseconds stay integers: a time since the epoch has no room for decimals in a double.
Json time_json(Nanoseconds time) {
  return time.count() % 1000 == 0 ? Json(time.count() / 1000) : Json(microseconds(time));
}

void set_times(Json& node, const Span& span) {
  node["ts"] = time_json(span.start);
  node["inclusive_dur"] = time_json(span.duration);
  node["exclusive_dur"] = time_json(span.self);
}

class LinkedWriter {
 public:
  LinkedWriter(const ExecutionTrace& trace, const Timeline& timeline, const Link& link)
      : trace_(trace), timeline_(timeline), spans_(timeline.spans), link_(link) {
    find_thread_dependencies();
    find_gpu_work();
  }

  void write(std::ostream& out) const {
    out << '{';
    for (const auto& [key, value] : trace_.header_json) out << to_line(key) << ": " << value << ", ";
    out << "\"nodes\": [";
    const char* before = "\n";
    for (Index i = 0; i < std::ssize(trace_.nodes); ++i) {
      if (is_earlier_gpu_work(trace_.nodes[i])) continue;
      out << std::exchange(before, ",\n") << to_line(cpu_node(i));
    }
    std::int64_t id = trace_.nodes.empty() ? 0 : trace_.nodes.back().id;
    for (const auto& [order, work] : gpu_work_) out << ",\n" << to_line(gpu_node(++id, work));
    out << "\n]}\n";
  }

 private:
  static bool is_earlier_gpu_work(const Node& node) {
    return node.kind == NodeKind::kernel || node.kind == NodeKind::copy;
  }

  Index owner_of(const Span& span) const { return link_.owner_of(timeline_, span); }

  /// As in Chakra: work that follows an idle millisecond waited for what ended last on another thread.
  void find_thread_dependencies() {
    constexpr std::chrono::milliseconds idle(1);
    std::map<std::uint32_t, std::map<Nanoseconds, Index>> ends_by_thread;
    for (Index i = 0; i < std::ssize(spans_); ++i) {
      if (link_.node_of[i] != none) ends_by_thread[spans_[i].thread][spans_[i].end()] = link_.node_of[i];
    }
    for (Index i = 0; i < std::ssize(spans_); ++i) {
      if (link_.node_of[i] == none) continue;
      std::optional<std::pair<Nanoseconds, Index>> own, other;
      for (const auto& [thread, ends] : ends_by_thread) {
        auto latest = ends.lower_bound(spans_[i].start);
        if (latest == ends.begin()) continue;
        auto& best = thread == spans_[i].thread ? own : other;
        if (--latest; !best || best->first < latest->first) best = *latest;
      }
      const Index parent = spans_[i].parent;
      const bool busy = (own && spans_[i].start - own->first <= idle) ||
                        (parent != none && spans_[parent].kind == SpanKind::op);
      if (other && !busy && (!own || own->first < other->first))
        waited_for_[link_.node_of[i]] = other->second;
    }
  }

  void find_gpu_work() {
    std::map<Nanoseconds, Index> by_end;
    for (const auto& [i, owner] : link_.gpu_owners) {
      gpu_work_[{spans_[i].start, i}] = i;
      by_end[spans_[i].end()] = i;
    }
    for (const Span& call : spans_) {
      if (call.kind != SpanKind::launch || !timeline_.name_of(call).ends_with("Synchronize") ||
          owner_of(call) == none)
        continue;
      auto last = by_end.upper_bound(call.end());
      if (last == by_end.begin() || (--last)->first < call.start) continue;
      // A copy to the host waits for itself, which would make a node depend on its own child.
      if (owner_of(call) != owner_of(spans_[last->second])) waiters_[last->second].push_back(owner_of(call));
    }
  }

  static void set_parent(Json& node, std::int64_t id) {
    node[node.contains("ctrl_deps") ? "ctrl_deps" : "parent"] = id;
  }

  Json cpu_node(Index i) const {
    const Node& node = trace_.nodes[i];
    Json json = Json::parse(std::string_view(trace_.node_json.at(node.id)));
    for (const char* earlier : {"ts", "inclusive_dur", "exclusive_dur", "inter_thread_dep"})
      json.erase(earlier);
    if (node.parent != none) set_parent(json, trace_.nodes[node.parent].id);  // Chakra would lose an orphan.
    if (link_.span_of[i] == none) return json;
    set_times(json, spans_[link_.span_of[i]]);
    const auto waited = waited_for_.find(i);
    json["inter_thread_dep"] = waited == waited_for_.end() ? Json() : Json(trace_.nodes[waited->second].id);
    return json;
  }

  Json gpu_node(std::int64_t id, Index work) const {
    const Span& span = spans_[work];
    Json json = cpu_node(owner_of(span));
    set_parent(json, trace_.nodes[owner_of(span)].id);
    json["id"] = id;
    json["name"] = timeline_.name_of(span);
    json["cat"] = span.kind == SpanKind::kernel ? "kernel"
                  : span.kind == SpanKind::copy ? "gpu_memcpy"
                                                : "gpu_memset";
    json["ph"] = "X";
    const std::string& stream = timeline_.threads[span.thread].name;  // "7", or once "stream 7".
    json["stream"] = to_integer(stream.substr(stream.rfind(' ') + 1)).value_or(0);
    set_times(json, span);
    json["inter_thread_dep"] = nullptr;
    if (span.collective != none) json["pg_name"] = timeline_.collectives[span.collective].group_name;
    json["sync_dep"] = Json::array();
    if (const auto waiters = waiters_.find(work); waiters != waiters_.end()) {
      for (const Index node : waiters->second) json["sync_dep"].push_back(trace_.nodes[node].id);
    }
    return json;
  }

  const ExecutionTrace& trace_;
  const Timeline& timeline_;
  const std::vector<Span>& spans_;
  const Link& link_;
  std::map<Index, Index> waited_for_;                        ///< From node to node.
  std::map<Index, std::vector<Index>> waiters_;              ///< From GPU work to nodes.
  std::map<std::pair<Nanoseconds, Index>, Index> gpu_work_;  ///< By start.
};

}  // namespace

void write_linked(std::ostream& out, const ExecutionTrace& trace, const Timeline& timeline,
                  const Link& link) {
  LinkedWriter(trace, timeline, link).write(out);
}

}  // namespace opbench::trace
