#include "trace/read/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "text/json.h"
#include "text/strings.h"
#include "trace/read/dtypes.h"
#include "trace/read/json_reader.h"

namespace opbench::trace {
namespace {

/// Keeps all later arithmetic on sizes from overflowing.
constexpr double most_elements = 1e16;

Sizes sizes_from(const Json& array) {
  Sizes sizes;
  for (const Json& size : array) sizes.push_back(size.get<std::int64_t>());
  return sizes;
}

Tensor parse_tensor(std::string_view dtype, const Json& fields, const Json& shape, const Json& stride) {
  const auto field = [&](std::size_t index) { return fields.at(index).get<std::int64_t>(); };
  Tensor tensor{field(0), field(1), field(2), field(3), field(4)};
  const spec::Dtype* known = recorded_dtype(dtype);
  tensor.dtype = known != nullptr ? known->name : dtype;
  tensor.device = fields.size() > 5 ? fields[5].get<std::string>() : "unknown";
  tensor.shape = sizes_from(shape);
  if (stride.is_array() && stride.size() == tensor.shape.size()) tensor.stride = sizes_from(stride);
  auto extent = static_cast<double>(tensor.offset);
  double elements = 1;
  bool negative = tensor.offset < 0 || tensor.elements < 0 || tensor.item_size < 0;
  for (std::size_t d = 0; d < tensor.shape.size(); ++d) {
    const std::int64_t step = tensor.stride ? (*tensor.stride)[d] : 0;
    negative |= tensor.shape[d] < 0 || step < 0;
    elements *= static_cast<double>(std::max<std::int64_t>(tensor.shape[d], 1));
    extent += static_cast<double>(tensor.shape[d]) * static_cast<double>(step);
  }
  if (negative || tensor.item_size > 16 ||
      std::max({elements, extent, static_cast<double>(tensor.elements)}) > most_elements) {
    throw InputError("a tensor has impossible sizes");
  }
  return tensor;
}

/// A node's `tensor_range`. Its keys count the input tensors, undefined ones too.
struct RecordedRanges {
  Json by_position;
  int position = 0;

  std::optional<std::pair<std::int64_t, std::int64_t>> next() {
    const auto range = by_position.find(std::to_string(position++));
    if (range == by_position.end()) return std::nullopt;
    const Json &low = item_or_null(*range, 0), &high = item_or_null(*range, 1);
    if (!low.is_number_integer() || !high.is_number_integer()) return std::nullopt;
    return std::pair(low.get<std::int64_t>(), high.get<std::int64_t>());
  }
};

Value parse_value(std::string_view type, const Json& value, const Json& shape, const Json& stride,
                  RecordedRanges& ranges) {
  if (type.starts_with("Tensor(")) {
    const auto range = ranges.next();
    if (type.starts_with("Tensor(nullptr")) return {};
    Tensor tensor = parse_tensor(type.substr(7, type.size() - 8), value, shape, stride);
    tensor.range = range;
    return {std::move(tensor)};
  }
  if (type == "None") return {};
  if (type == "Int") return {value.get<std::int64_t>()};
  if (type == "Bool") return {value.get<bool>()};
  if (type == "String") return {value.get<std::string>()};
  if (type == "Device") return {Device{value.get<std::string>()}};
  if (type == "Double") {
    return {value.is_string() ? std::strtod(value.get<std::string>().c_str(), nullptr) : value.get<double>()};
  }
  const std::size_t bracket = type.find('[');
  if (bracket == std::string_view::npos || !value.is_array()) return {Lost{std::string(type)}};
  const auto types = split_outer(type.substr(bracket + 1, type.size() - bracket - 2));
  if (types.size() < value.size()) throw InputError("a list has more values than types");
  Values items;
  for (std::size_t i = 0; i < value.size(); ++i) {
    items.push_back(parse_value(types[i], value[i], item_or_null(shape, i), item_or_null(stride, i), ranges));
  }
  return {std::move(items)};
}

Values parse_side(const ExecutionTrace& trace, const Node& node, std::string_view text,
                  std::string_view range_text) {
  Values values;
  if (text.empty()) return values;
  try {
    RecordedRanges ranges{range_text.empty() ? Json() : Json::parse(range_text, nullptr, false)};
    Json side = Json::parse(text);
    for (const char* key : {"values", "types", "shapes", "strides"})
      side[key];  // An absent one becomes null.
    for (std::size_t i = 0; i < side["values"].size(); ++i) {
      values.push_back(parse_value(side["types"].at(i).get<std::string>(), side["values"].at(i),
                                   item_or_null(side["shapes"], i), item_or_null(side["strides"], i),
                                   ranges));
    }
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{}: node {} ({}): value {} does not fit its type: {}", trace.file, node.id,
                                 trace.name_of(node), values.size(), error.what()));
  }
  return values;
}

template <typename T, typename V>
std::vector<T*> gathered(std::span<V> values) {
  std::vector<T*> tensors;
  for (V& value : values) {
    if (T* tensor = std::get_if<Tensor>(&value.content)) tensors.push_back(tensor);
    if (auto* items = std::get_if<Values>(&value.content)) {
      for (T* tensor : gathered<T>(std::span<V>(*items))) tensors.push_back(tensor);
    }
  }
  return tensors;
}

}  // namespace

const Json& item_or_null(const Json& array, std::size_t index) {
  static const Json null;
  return array.is_array() && index < array.size() ? array[index] : null;
}

Values inputs_of(const ExecutionTrace& trace, const Node& node) {
  return parse_side(trace, node, node.inputs, trace.names[node.tensor_range]);
}

Values outputs_of(const ExecutionTrace& trace, const Node& node) {
  return parse_side(trace, node, node.outputs, "");
}

std::vector<const Tensor*> tensors_in(const Value& value) {
  return gathered<const Tensor>(std::span(&value, 1));
}
std::vector<Tensor*> tensors_in(Value& value) { return gathered<Tensor>(std::span(&value, 1)); }
std::vector<const Tensor*> tensors_in(const Values& values) {
  return gathered<const Tensor>(std::span(values));
}
std::vector<Tensor*> tensors_in(Values& values) { return gathered<Tensor>(std::span(values)); }

Sizes integers_in(const Value& value) {
  Sizes integers;
  if (const auto* items = value.as<Values>()) {
    for (const Value& item : *items) {
      if (const auto* integer = item.as<std::int64_t>()) integers.push_back(*integer);
    }
  }
  return integers;
}

Sizes contiguous_stride(const Sizes& shape) {
  Sizes stride(shape.size(), 1);
  for (std::size_t d = shape.size(); d > 1; --d)
    stride[d - 2] = stride[d - 1] * std::max<std::int64_t>(shape[d - 1], 1);
  return stride;
}

std::int64_t extent_of(const Sizes& shape, const Sizes& stride) {
  double extent = 1;
  for (std::size_t d = 0; d < std::min(shape.size(), stride.size()); ++d) {
    if (shape[d] == 0) return 0;
    extent += static_cast<double>(shape[d] - 1) * static_cast<double>(stride[d]);
  }
  return static_cast<std::int64_t>(std::clamp(extent, 0.0, most_elements));
}

std::string shapes_text(const Values& values) {
  std::vector<std::string> shapes;
  for (const Value& value : values) {
    const auto* items = value.as<Values>();
    if (const auto* tensor = value.as<Tensor>()) {
      shapes.push_back('[' + text::join(tensor->shape, ",") + ']');
    } else {
      shapes.push_back(items != nullptr && !tensors_in(*items).empty() ? shapes_text(*items) : "[]");
    }
  }
  return '[' + text::join(shapes, ",") + ']';
}

std::vector<std::string_view> split_outer(std::string_view text) {
  std::vector<std::string_view> parts;
  std::size_t from = 0;
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '(' || c == '[') {
      ++depth;
    } else if (c == ')' || c == ']') {
      --depth;
    } else if (c == ',' && depth == 0) {
      parts.push_back(text::trim(text.substr(from, i - from)));
      from = i + 1;
    }
  }
  if (!text.empty()) parts.push_back(text::trim(text.substr(from)));
  return parts;
}

}  // namespace opbench::trace
