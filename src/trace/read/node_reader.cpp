#include "trace/read/node_reader.h"

#include <fmt/format.h>

namespace opbench::trace {
namespace {

/// Reads one node. Fields are found by key, because they change without the schema's version changing.
class NodeReader {
 public:
  NodeReader(JsonReader& json, Names& names) : json_(json), names_(names) {}

  Node read() {
    json_.object([this](Key key) { read_member(key); });
    if (!has_id_ || !has_name_ || !has_parent_)
      json_.fail("the node before this lacks an id, a name or a parent");
    for (std::string* side : {&node_.inputs, &node_.outputs}) {
      if (side->ends_with(',')) side->back() = '}';
    }
    node_.kind = kind();
    return std::move(node_);
  }

 private:
  void read_member(Key key) {
    if (key == "id") {
      node_.id = json_.integer();
      has_id_ = true;
    } else if (key == "name") {
      node_.name = names_.add(json_.label(has_id_ ? "ctrl_deps" : "id"));
      has_name_ = true;
    } else if (key == "ctrl_deps" || key == "parent") {
      node_.parent_id = json_.integer();
      has_parent_ = true;
    } else if (key == "attrs") {
      json_.array([this] { read_attribute(); });
    } else if (key.starts_with("input")) {
      read_values(key.substr(5), node_.inputs);
    } else if (key.starts_with("output")) {
      read_values(key.substr(6), node_.outputs);
    } else if (key == "ts") {
      node_.start = time();
    } else if (key == "inclusive_dur") {
      node_.duration = time();
      node_.timed = true;
    } else if (key == "exclusive_dur") {
      node_.self = time();
    } else if (key == "cat") {
      const std::string_view category = json_.scalar();
      gpu_kind_ = category == "kernel" || category == "Kernel" ? NodeKind::kernel : NodeKind::copy;
    } else {
      const std::string name(key);
      set_field(name, json_.scalar());
    }
  }

  /// The flat layout's "inputs", "input_shapes" and "input_types" are gathered into the nested layout's
  /// object.
  void read_values(std::string_view suffix, std::string& side) {
    const std::string field(suffix == "s" ? "values" : suffix.substr(suffix.empty() ? 0 : 1));
    const bool nested = json_.peek() == '{';
    const std::string text = json_.echo([&] { json_.skip(/*loose=*/field == "values"); });
    side = nested ? text : fmt::format("{}\"{}\":{},", side.empty() ? "{" : side, field, text);
  }

  void read_attribute() {
    attribute_.clear();
    value_.clear();
    json_.object([this](Key key) {
      if (key == "name") {
        attribute_ = json_.string();
      } else if (key == "value") {
        value_ = json_.scalar();
      } else {
        json_.skip();
      }
    });
    set_field(attribute_, value_);
  }

  void set_field(std::string_view name, std::string_view value) {
    if (name == "rf_id") node_.record_function = to_integer(value).value_or(0);
    if (name == "tid") node_.thread = to_integer(value).value_or(0);
    if (name == "op_schema") node_.schema = names_.add(value);
    if (name == "tensor_range") node_.tensor_range = names_.add(value);
    if (name == "kernel_backend") triton_ = value == "triton";
  }

  Nanoseconds time() { return from_microseconds(json_.scalar()).value_or(Nanoseconds(0)); }

  NodeKind kind() const {
    if (gpu_kind_) return *gpu_kind_;  // It carries a copy of its operator's schema.
    if (node_.schema != 0) return NodeKind::op;
    if (triton_) return NodeKind::triton;
    const std::string& name = names_[node_.name];
    const bool marker = name.starts_with("[pytorch|profiler|");
    if ((marker && name.ends_with("|thread]")) || name == "__ROOT_THREAD__") return NodeKind::thread;
    if ((marker && name.ends_with("|process]")) || name == "__ROOT_PROCESS__") return NodeKind::root;
    return node_.id == 1 && node_.parent_id == 1 ? NodeKind::root : NodeKind::label;
  }

  JsonReader& json_;
  Names& names_;
  Node node_;
  std::string attribute_, value_;
  std::optional<NodeKind> gpu_kind_;
  bool has_id_ = false, has_name_ = false, has_parent_ = false, triton_ = false;
};

}  // namespace

void read_nodes(JsonReader& json, bool keep_json, ExecutionTrace& trace) {
  const auto read_one = [&] { trace.nodes.push_back(NodeReader(json, trace.names).read()); };
  json.array([&] {
    if (!keep_json) return read_one();
    std::string text = json.echo(read_one);
    trace.node_json[trace.nodes.back().id] = std::move(text);
  });
}

}  // namespace opbench::trace
