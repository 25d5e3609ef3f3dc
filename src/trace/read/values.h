#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "text/json.h"
#include "trace/read/execution_trace.h"

namespace opbench::trace {

using Sizes = std::vector<std::int64_t>;

Sizes contiguous_stride(const Sizes& shape);
/// The elements of storage that a view reaches over, from its offset.
std::int64_t extent_of(const Sizes& shape, const Sizes& stride);

/// A tensor as a node records it. Its two ids stand for addresses, and addresses are reused.
struct Tensor {
  std::int64_t id = 0, storage = 0, offset = 0, elements = 0, item_size = 0;
  std::string dtype;  ///< As in torch.NAME, or as the trace spells one that opbench does not know.
  std::string device;
  Sizes shape;
  std::optional<Sizes> stride;
  std::optional<std::pair<std::int64_t, std::int64_t>> range;  ///< The least and the greatest value.

  // Set by top_level_calls.
  std::int64_t allocation = 0;  ///< Which allocation it lies in. Unlike `storage`, never reused.
  bool requires_grad = false;   ///< Where the kernel that ran shows that it did.
  std::string cast_to;          ///< The dtype that it must be given on the way into the call, if any.

  bool on_accelerator() const { return !device.empty() && device != "cpu" && device != "meta"; }
  /// Contiguous where the trace does not say.
  Sizes known_stride() const { return stride ? *stride : contiguous_stride(shape); }
};

struct Device {
  std::string name;
};

/// A value that a trace does not keep, such as a "Generator" or a "Storage".
struct Lost {
  std::string type;
};

struct Value;
using Values = std::vector<Value>;

/// None and an undefined tensor are both empty.
struct Value {
  std::variant<std::monostate, bool, std::int64_t, double, std::string, Device, Lost, Tensor, Values> content;

  template <typename T>
  const T* as() const {
    return std::get_if<T>(&content);
  }
};

/// Both throw InputError where the values do not fit their types.
Values inputs_of(const ExecutionTrace& trace, const Node& node);
Values outputs_of(const ExecutionTrace& trace, const Node& node);

/// In order, those in lists included.
std::vector<const Tensor*> tensors_in(const Value& value);
std::vector<Tensor*> tensors_in(Value& value);
std::vector<const Tensor*> tensors_in(const Values& values);
std::vector<Tensor*> tensors_in(Values& values);

/// The integers of a list.
Sizes integers_in(const Value& value);

/// "[[8,16],[32,16],[]]", as Kineto gives an operator's input dimensions.
std::string shapes_text(const Values& values);

const Json& item_or_null(const Json& array, std::size_t index);

/// Splits at the commas that are outside all brackets and quotes.
std::vector<std::string_view> split_outer(std::string_view text);

}  // namespace opbench::trace
