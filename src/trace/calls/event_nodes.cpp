#include "trace/calls/event_nodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <set>

#include "text/error.h"
#include "text/strings.h"
#include "trace/calls/event_inputs.h"
#include "trace/read/dtypes.h"
#include "trace/read/values.h"

namespace opbench::trace {
namespace {

/// A value in the four forms in which a node has it.
struct NodeValue {
  std::string type;
  Json value, shape = Json::array(), strides = Json::array();
};

NodeValue list_value(const std::vector<NodeValue>& items) {
  NodeValue list{.value = Json::array()};
  std::vector<std::string> types;
  for (const NodeValue& item : items) {
    types.push_back(item.type);
    list.value.push_back(item.value);
    list.shape.push_back(item.shape);
    list.strides.push_back(item.strides);
  }
  list.type = "GenericList[" + text::join(types, ",") + "]";
  return list;
}

/// A node has the name of its type for a value that it lacks.
NodeValue lost_value(const Parameter& parameter) {
  return {std::string(parameter.item_type()) + (parameter.is_list() ? " list" : "")};
}

NodeValue scalar_value(const Json& printed, const Parameter& parameter) {
  if (printed.is_null()) return lost_value(parameter);
  if (!printed.is_array())
    return {printed.is_boolean() ? "Bool" : printed.is_number_integer() ? "Int" : "Double", printed};
  std::vector<NodeValue> items;
  for (const Json& item : printed) items.push_back(scalar_value(item, parameter));
  return list_value(items);
}

NodeValue default_value(const Parameter& parameter) {
  const std::string_view text = parameter.default_value.value_or("");
  if (text == "None") return {"None"};
  const bool quoted = text.size() >= 2 && (text[0] == '"' || text[0] == '\'');
  return quoted ? NodeValue{"String", std::string(text.substr(1, text.size() - 2))}
                : scalar_value(printed_value(text), parameter);
}

double elements_in(const Json& dims) {
  double count = 1;
  for (const Json& size : dims) count *= size.is_number() ? size.get<double>() : 0;
  return count;
}

NodeValue tensor_value(const std::string& type, const Json& dims, const Json& strides, const char* device) {
  if (!dims.is_array()) return {"Tensor of unknown shape"};
  const spec::Dtype* dtype = recorded_dtype(type);
  constexpr double most_elements = 1e18;  // Fits an integer. The reader of nodes refuses far less.
  const auto elements = static_cast<std::int64_t>(std::clamp(elements_in(dims), 0.0, most_elements));
  return {"Tensor(" + type + ")",
          Json::array({1, 1, 0, elements, dtype != nullptr ? dtype->bytes : 0, device}), dims, strides};
}

/// Composites that take a string, which an event lacks, and do all their work in the calls inside them.
bool is_told_by_its_calls(std::string_view schema) {
  constexpr std::array prefixes{"aten::einsum(",        "aten::pad(",           "aten::conv1d.padding",
                                "aten::conv2d.padding", "aten::conv3d.padding", "aten::_convolution_mode("};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return schema.starts_with(prefix); });
}

class EventNodeMaker {
 public:
  EventNodeMaker(const Timeline& timeline, const std::vector<std::string>& schemas, ExecutionTrace& trace)
      : timeline_(timeline), spans_(timeline.spans), trace_(trace) {
    for (const std::string& schema : schemas)
      overloads_[schema.substr(0, schema.find_first_of(".("))].push_back(schema);
    for (const Span& work : spans_) {
      if (work.on_gpu()) device_ = "cuda";
      if (work.kind != SpanKind::copy) continue;
      for (Index at = work.parent; at != none; at = spans_[at].parent) copies_[at] = timeline.name_of(work);
    }
  }

  Link make() {
    std::vector<Index> calls;
    for (Index i = 0; i < std::ssize(spans_); ++i) {
      if (spans_[i].is_call()) calls.push_back(i);
    }
    std::ranges::stable_sort(calls, {}, [this](Index i) { return spans_[i].start; });
    Link link{.span_of = {none}, .node_of = std::vector<Index>(spans_.size(), none)};
    trace_.nodes.push_back({.kind = NodeKind::root});
    for (const Index i : calls) {
      const Span& span = spans_[i];
      Node node{.id = std::ssize(trace_.nodes),
                .parent_id = span.parent == none ? 0 : link.node_of[span.parent],
                .thread = span.thread,
                .name = trace_.names.add(timeline_.name_of(span))};
      if (span.kind == SpanKind::op) describe(i, node);
      link.node_of[i] = static_cast<Index>(node.id);
      link.span_of.push_back(i);
      trace_.nodes.push_back(std::move(node));
    }
    build_tree(trace_);
    std::map<std::pair<std::string, std::string>, std::int64_t> counts;
    for (const auto& [node, guess] : guesses_) {
      if (trace_.nodes[node].is_top_level_op()) ++counts[{trace_.name_of(trace_.nodes[node]), guess}];
    }
    for (const auto& [what, count] : counts)
      link.warnings.push_back(
          fmt::format("{} ×{}: a Kineto trace does not hold {}", what.first, count, what.second));
    return link;
  }

 private:
  void describe(Index event, Node& node) {
    const std::string& name = timeline_.name_of(spans_[event]);
    if (name.starts_with("triton_")) node.kind = NodeKind::triton;
    // Kineto's operators include autograd's nodes, and labels of PyTorch's own.
    const std::size_t colons = name.find("::");
    if (colons == std::string::npos || colons != name.rfind("::") || name.find(' ') != std::string::npos)
      return;
    const std::vector<EventInput> inputs = event_inputs(timeline_, spans_[event]);
    const auto [known, added] = chosen_.try_emplace({spans_[event].name, spans_[event].details});
    if (added) known->second = best_overload(overloads_[name], inputs);
    const std::string* schema = known->second;
    if (schema != nullptr && is_told_by_its_calls(*schema)) return;
    node.kind = NodeKind::op;
    if (schema == nullptr) return;
    node.schema = trace_.names.add(*schema);
    std::vector<NodeValue> values;
    for (const Parameter& parameter : parameters_of(*schema))
      values.push_back(values.size() < inputs.size() ? value_of(event, inputs[values.size()], parameter)
                                                     : default_value(parameter));
    const NodeValue all = list_value(values);
    Json side = {
        {"values", all.value}, {"shapes", all.shape}, {"strides", all.strides}, {"types", Json::array()}};
    for (const NodeValue& value : values) side["types"].push_back(value.type);
    node.inputs = to_line(side);
  }

  NodeValue value_of(Index event, const EventInput& input, const Parameter& parameter) {
    if (input.type.empty()) return blank_value(event, parameter);
    if (parameter.item_type() != "Tensor" || input.type == "ScalarList")
      return scalar_value(printed_value(input.value), parameter);
    if (parameter.is_list()) return tensor_list(event, input, parameter);
    if (!input.dims.empty()) latest_dtype_ = dtypes_by_size_[elements_in(input.dims)] = input.type;
    return tensor_value(input.type, input.dims, input.strides, device_of(event, input, parameter));
  }

  NodeValue blank_value(Index event, const Parameter& parameter) {
    const std::string_view type = parameter.item_type();
    if (type == "Device" && (!parameter.is_optional() || copies_.contains(event)))
      return {"Device", copied(event, "DtoH") ? "cpu" : device_};
    if (type == "str" && (parameter.is_optional() || parameter.default_value))
      guess(fmt::format("\"{}\", so that is {}", parameter.name, parameter.default_value.value_or("None")));
    if (parameter.is_optional() || (type == "Tensor" && !parameter.is_list())) return {"None"};
    return type == "str" ? default_value(parameter) : lost_value(parameter);
  }

  const char* device_of(Index event, const EventInput& input, const Parameter& parameter) const {
    // A Python number that PyTorch wrapped in a tensor.
    const spec::Dtype* dtype = recorded_dtype(input.type);
    const bool number = dtype != nullptr && (dtype->name == "float64" || dtype->name == "int64");
    if (number && input.dims.empty() && (parameter.name == "other" || parameter.name == "src")) return "cpu";
    const std::string& op = timeline_.name_of(spans_[event]);
    if (op != "aten::copy_" && op != "aten::to" && op != "aten::_to_copy") return device_;
    return copied(event, parameter.is_written() ? "DtoH" : "HtoD") ? "cpu" : device_;
  }

  NodeValue tensor_list(Index event, const EventInput& input, const Parameter& parameter) {
    // A list that is too long is recorded with no dimensions.
    if (input.dims.empty() || !input.dims.is_array()) return lost_value(parameter);
    const std::string dtype = list_dtype(event, elements_in(input.dims[0]));
    guess("the dtype of a list of tensors, so that is taken from nearby calls");
    std::vector<NodeValue> items;
    items.reserve(input.dims.size());
    for (std::size_t i = 0; i < input.dims.size(); ++i)
      items.push_back(tensor_value(dtype, input.dims[i], item_or_null(input.strides, i), device_));
    return list_value(items);
  }

  std::string list_dtype(Index event, double elements) const {
    const Span& outer = spans_[event];
    for (Index i = event + 1;
         i < std::ssize(spans_) && spans_[i].thread == outer.thread && spans_[i].start < outer.end(); ++i) {
      if (spans_[i].kind != SpanKind::op) continue;
      for (const EventInput& input : event_inputs(timeline_, spans_[i])) {
        if (recorded_dtype(input.type) != nullptr && elements_in(input.dims) == elements) return input.type;
      }
    }
    const auto same_size = dtypes_by_size_.find(elements);
    return same_size != dtypes_by_size_.end() ? same_size->second : latest_dtype_;
  }

  bool copied(Index event, std::string_view direction) const {
    const auto copy = copies_.find(event);
    return copy != copies_.end() && copy->second.find(direction) != std::string_view::npos;
  }

  /// Notes something about the node that is being made.
  void guess(std::string what) { guesses_.emplace(trace_.nodes.size(), std::move(what)); }

  const Timeline& timeline_;
  const std::vector<Span>& spans_;
  ExecutionTrace& trace_;
  const char* device_ = "cpu";
  std::map<std::string, std::vector<std::string>> overloads_;
  std::map<std::pair<NameId, NameId>, const std::string*> chosen_;  ///< By an event's name and details.
  std::map<Index, std::string_view> copies_;  ///< The name of a copy that an event launched.
  std::map<double, std::string> dtypes_by_size_;
  std::string latest_dtype_ = "float";
  std::set<std::pair<std::size_t, std::string>> guesses_;
};

}  // namespace

Link make_event_nodes(const Timeline& timeline, const SchemaSource& schemas, ExecutionTrace& nodes) {
  if (std::ranges::count(timeline.spans, SpanKind::op, &Span::kind) == 0)
    throw InputError(
        nodes.file +
        ": this Kineto trace has no operators. Record CPU activity, in an active step of the schedule");
  if (std::ranges::none_of(timeline.spans,
                           [](const Span& span) { return span.kind == SpanKind::op && span.shapes != 0; })) {
    throw InputError(nodes.file +
                     ": this Kineto trace has no shapes, which cases are made from. Record it with "
                     "torch.profiler.profile(record_shapes=True), or with opbench.record_traces");
  }
  if (std::ranges::none_of(timeline.spans,
                           [](const Span& span) { return span.kind == SpanKind::op && span.details != 0; })) {
    throw InputError(nodes.file +
                     ": this Kineto trace has shapes but no types for its operators' inputs, which cases "
                     "need. Record it again with a current PyTorch");
  }
  return EventNodeMaker(timeline, schemas(), nodes).make();
}

}  // namespace opbench::trace
