// Writes Chakra's linked JSON. Nodes keep their ids, so that they can be looked up in the original.
#include <algorithm>
#include <map>
#include <ostream>
#include <set>
#include <utility>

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

/// Chakra's converter refuses the flat layout of schemas 1.0.0 and 1.0.1. This is the first that it reads.
constexpr auto first_nested_schema = R"("1.0.2-chakra.0.0.4")";

/// As in Chakra's linker, a thread that was idle for this long is taken to have waited for another.
constexpr std::chrono::milliseconds least_wait(1);

/// A node of the flat layout in the nested one.
Json nested_layout(const Json& flat) {
  Json node = {{"id", flat.at("id")}, {"name", flat.at("name")}, {"ctrl_deps", flat.at("parent")}};
  for (const std::string side : {"input", "output"}) {
    node[side + "s"] = {{"values", flat.value(side + "s", Json::array())},
                        {"shapes", flat.value(side + "_shapes", Json::array())},
                        {"types", flat.value(side + "_types", Json::array())}};
  }
  for (const std::string name : {"rf_id", "fw_parent", "seq_id", "scope", "tid", "fw_tid"}) {
    node["attrs"].push_back({{"name", name},
                             {"type", name == "seq_id" ? "int64" : "uint64"},
                             {"value", flat.value(name, Json(0))}});
  }
  node["attrs"].push_back(
      {{"name", "op_schema"}, {"type", "string"}, {"value", flat.value("op_schema", Json(""))}});
  return node;
}

/// The converter tells sends, receives and all-to-all apart only under the kernel's newer name, and stops at
/// the older.
std::string kernel_name_for_converter(const std::string& name) {
  constexpr std::string_view older = "ncclKernel_SendRecv";
  return name.starts_with(older) ? "ncclDevKernel_SendRecv" + name.substr(older.size()) : name;
}

class LinkedWriter {
 public:
  LinkedWriter(const ExecutionTrace& trace, const Timeline& timeline, const Link& link)
      : trace_(trace), timeline_(timeline), spans_(timeline.spans), link_(link) {
    find_thread_dependencies();
    number_gpu_work();
    find_synchronizations();
  }

  void write(std::ostream& out) const {
    out << '{';
    for (const auto& [key, value] : header()) out << to_line(key) << ": " << value << ", ";
    out << "\"nodes\": [";
    const char* before = "\n";
    for (Index i = 0; i < std::ssize(trace_.nodes); ++i) {
      if (is_earlier_gpu_work(trace_.nodes[i])) continue;
      out << std::exchange(before, ",\n") << to_line(cpu_node(i));
    }
    for (const auto& [work, id] : gpu_ids_) out << ",\n" << to_line(gpu_node(id, work));
    out << "\n]}\n";
  }

 private:
  static bool is_earlier_gpu_work(const Node& node) {
    return node.kind == NodeKind::kernel || node.kind == NodeKind::copy;
  }

  Index owner_of(const Span& span) const { return link_.owner_of(timeline_, span); }

  /// The converter needs all of these members. A trace with no footer has no `finish_ts`.
  std::map<std::string, std::string> header() const {
    std::map<std::string, std::string> members = trace_.header_json;
    if (trace_.schema.empty() || trace_.schema == "1.0.0" || trace_.schema == "1.0.1")
      members["schema"] = first_nested_schema;
    members.insert({{"pid", "0"}, {"time", R"("")"}, {"start_ts", "0"}});
    members.try_emplace("finish_ts", members["start_ts"]);
    return members;
  }

  /// Work that follows a wait depends on what ended last on another thread.
  void find_thread_dependencies() {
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
      const bool busy = (own && spans_[i].start - own->first <= least_wait) ||
                        (parent != none && spans_[parent].kind == SpanKind::op);
      if (other && !busy && (!own || own->first < other->first))
        waited_for_[link_.node_of[i]] = other->second;
    }
  }

  /// GPU nodes take the ids after the last CPU node's, in the order in which they started.
  void number_gpu_work() {
    std::set<std::pair<Nanoseconds, Index>> by_start;
    for (const auto& [work, owner] : link_.gpu_owners) by_start.emplace(spans_[work].start, work);
    std::int64_t id = trace_.nodes.empty() ? 0 : trace_.nodes.back().id;
    for (const auto& [start, work] : by_start) gpu_ids_[work] = ++id;
  }

  /// A synchronize call waited for the GPU work that ended last during it.
  void find_synchronizations() {
    std::map<Nanoseconds, Index> by_end;
    for (const auto& [work, owner] : link_.gpu_owners) by_end[spans_[work].end()] = work;
    for (Index i = 0; i < std::ssize(spans_); ++i) {
      const Span& call = spans_[i];
      if (call.kind != SpanKind::launch || !timeline_.name_of(call).ends_with("Synchronize")) continue;
      auto last = by_end.upper_bound(call.end());
      if (last == by_end.begin() || (--last)->first < call.start) continue;
      // The node round the call may have launched that work, as a copy to the host or a step's label has. It
      // cannot depend on its own descendant, so the thread's next node waits in its place.
      const Index launcher = link_.gpu_owners.at(last->second);
      Index waiter = owner_of(call);
      for (Index next = i + 1;
           waiter <= launcher && next < std::ssize(spans_) && spans_[next].thread == call.thread; ++next)
        waiter = link_.node_of[next];
      if (waiter > launcher) synchronized_[waiter].insert(gpu_ids_.at(last->second));
    }
  }

  Json cpu_node(Index i) const {
    const Node& node = trace_.nodes[i];
    Json json = Json::parse(std::string_view(trace_.node_json.at(node.id)));
    if (!json.contains("ctrl_deps")) json = nested_layout(json);
    for (const char* earlier : {"ts", "inclusive_dur", "exclusive_dur", "inter_thread_dep", "sync_dep"})
      json.erase(earlier);
    if (node.parent != none)
      json["ctrl_deps"] = trace_.nodes[node.parent].id;  // Chakra would lose an orphan.
    if (link_.span_of[i] == none) return json;
    set_times(json, spans_[link_.span_of[i]]);
    const auto waited = waited_for_.find(i);
    json["inter_thread_dep"] = waited == waited_for_.end() ? Json() : Json(trace_.nodes[waited->second].id);
    const auto awaited = synchronized_.find(i);
    json["sync_dep"] = awaited == synchronized_.end() ? Json::array() : Json(awaited->second);
    return json;
  }

  Json gpu_node(std::int64_t id, Index work) const {
    const Span& span = spans_[work];
    Json json = cpu_node(owner_of(span));
    json["ctrl_deps"] = trace_.nodes[owner_of(span)].id;
    json["id"] = id;
    json["name"] = kernel_name_for_converter(timeline_.name_of(span));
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
    return json;
  }

  const ExecutionTrace& trace_;
  const Timeline& timeline_;
  const std::vector<Span>& spans_;
  const Link& link_;
  std::map<Index, Index> waited_for_;      ///< From node to node.
  std::map<Index, std::int64_t> gpu_ids_;  ///< By span.
  std::map<Index, std::set<std::int64_t>>
      synchronized_;  ///< From a node to the ids of the GPU work that it awaited.
};

}  // namespace

void write_linked(std::ostream& out, const ExecutionTrace& trace, const Timeline& timeline,
                  const Link& link) {
  LinkedWriter(trace, timeline, link).write(out);
}

}  // namespace opbench::trace
