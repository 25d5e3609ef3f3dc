#include <span>
#include <utility>

#include "profilers/traces/joined_trace.h"
#include "protocol/capture.h"

namespace opbench::profilers {
namespace {

constexpr std::int64_t root_id = 1;

Json& attribute(Json& node, std::string_view name) {
  for (Json& entry : node.at("attrs")) {
    if (entry.at("name") == name) return entry.at("value");
  }
  throw std::runtime_error("a node has no " + std::string(name));
}

/// A tensor is [tensor id, storage id, offset, elements, element size, device].
void shift_tensors(Json& value, IdShift& ids) {
  if (!value.is_array()) return;
  if (value.size() == 6 && value[0].is_number_integer() && value[5].is_string()) {
    ids.apply(value[0]);
    ids.apply(value[1]);
  } else {
    for (Json& item : value) shift_tensors(item, ids);
  }
}

void shift_values(Json& side, IdShift& ids) {
  const Json& types = side.at("types");
  Json& values = side.at("values");
  for (std::size_t i = 0; i < std::min(types.size(), values.size()); ++i) {
    if (types[i].get<std::string>().find("Tensor(") != std::string::npos) shift_tensors(values[i], ids);
  }
}

Json empty_root() {
  const Json none = Json::array();
  const Json side{{"values", none}, {"shapes", none}, {"types", none}, {"strides", none}};
  Json attributes;
  for (const std::string name : {"rf_id", "fw_parent", "seq_id", "scope", "tid", "fw_tid"}) {
    attributes.push_back({{"name", name},
                          {"type", name == "seq_id" ? "int64" : "uint64"},
                          {"value", name == "seq_id"  ? -1
                                    : name == "scope" ? 7
                                                      : 0}});
  }
  attributes.push_back({{"name", "op_schema"}, {"type", "string"}, {"value", ""}});
  return {{"id", root_id},        {"name", "[pytorch|profiler|execution_trace|process]"},
          {"ctrl_deps", root_id}, {"inputs", side},
          {"outputs", side},      {"attrs", attributes}};
}

}  // namespace

void JoinedExecutionTrace::begin(const TraceHeader& header) {
  if (std::exchange(begun_, true)) return;
  out_ << '{';
  for (const auto& [key, value] : header) {
    if (key != "finish_ts") out_ << to_line(key) << ": " << value << ", ";
  }
  out_ << "\"nodes\": [\n";
}

void JoinedExecutionTrace::write(const Json& node) { out_ << to_line(node) << ",\n"; }

// libtorch's parent ids go astray after an input with no strides, and after an operator that throws and is
// caught. So labels are nested by their names, and an operator with no sound parent goes under its call's
// label.
void JoinedExecutionTrace::add(const trace::ExecutionTrace& part) {
  begin(part.header_json);
  if (part.header_json.contains("finish_ts")) finish_ts_ = part.header_json.at("finish_ts");
  const auto first = std::ranges::upper_bound(part.nodes, root_id, {}, &trace::Node::id);
  if (first == part.nodes.end()) return;
  ids_.restart(first->id);

  std::map<std::int64_t, std::int64_t> renumbered;
  std::int64_t case_label = root_id, call_label = root_id, call_began = 0, main_thread = -1;
  for (const trace::Node& read : std::span(first, part.nodes.end())) {
    Json node = Json::parse(part.node_json.at(read.id));
    // Kineto changes these characters too, and the two traces link by name.
    std::string name = part.name_of(read);
    std::ranges::transform(name, name.begin(), protocol::plain_in_trace);
    node["name"] = name;
    const std::int64_t thread = read.thread;
    ids_.apply(node["id"]);
    records_.apply(attribute(node, "rf_id"));
    shift_values(node.at("inputs"), ids_);
    shift_values(node.at("outputs"), ids_);
    Json& forward_parent = attribute(node, "fw_parent");
    const auto forward = renumbered.find(forward_parent);
    forward_parent = forward != renumbered.end() ? forward->second : 0;

    std::int64_t id = node["id"], parent = root_id;
    bool wanted = true;
    if (read.kind == trace::NodeKind::thread) {
      wanted = threads_.try_emplace(thread, id).second;
      id = threads_[thread];
    } else if (is_run_label(name)) {
      main_thread = thread;
      node["ctrl_deps"] = threads_.at(thread);
      if (run_label_.is_null()) run_label_ = node;
      id = run_label_["id"];
      wanted = false;
    } else if (name.starts_with("[param|") && case_label == root_id) {
      parent = run_label_.at("id");
      case_label = id;
    } else if (name.starts_with("[param|")) {
      parent = case_label;
      call_label = id;
      call_began = read.id;
    } else if (renumbered.contains(read.parent_id) &&
               (thread != main_thread || read.parent_id >= call_began)) {
      parent = renumbered[read.parent_id];
    } else {
      parent = call_label;
    }
    renumbered[read.id] = id;
    node["ctrl_deps"] = parent;
    if (wanted) write(node);
  }
}

void JoinedExecutionTrace::finish() {
  begin({{"schema", R"("1.1.1-chakra.0.0.4")"}, {"pid", "0"}, {"time", R"("")"}, {"start_ts", "0"}});
  if (!run_label_.is_null()) write(run_label_);
  out_ << to_line(empty_root()) << "\n], \"finish_ts\": " << finish_ts_ << "}\n";
}

}  // namespace opbench::profilers
