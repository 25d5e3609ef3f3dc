#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <string_view>
#include <vector>

namespace opbench::cost {

/// One finished call of a dispatcher operator.
struct Call {
  const c10::FunctionSchema& schema;
  const std::vector<c10::IValue>& arguments;
  const std::vector<c10::IValue>& returns;

  /// Null if the schema has no such argument.
  const c10::IValue* find(std::string_view name) const {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (schema.arguments()[i].name() == name) return &arguments[i];
    }
    return nullptr;
  }

  /// Undefined if the schema has no such argument, or if it is None.
  at::Tensor tensor(std::string_view name) const {
    const c10::IValue* value = find(name);
    return value != nullptr && value->isTensor() ? value->toTensor() : at::Tensor();
  }

  bool flag(std::string_view name) const {
    const c10::IValue* value = find(name);
    return value != nullptr && value->isBool() && value->toBool();
  }

  /// Whether a backward operator was asked for the gradient at `index`.
  bool wants(std::size_t index) const {
    const c10::IValue* mask = find("output_mask");
    return mask == nullptr || mask->toBoolList().get(index);
  }

  /// The entry for dimension `d` of a list such as "stride", which may have one for all, or none.
  std::int64_t along(std::string_view name, std::int64_t d, std::int64_t otherwise) const {
    const c10::IValue* list = find(name);
    const auto values = list != nullptr ? list->toIntVector() : std::vector<std::int64_t>();
    return values.empty() ? otherwise : values[d % values.size()];
  }

  /// Without its namespace, or the underscore of an in-place form.
  std::string_view name() const {
    const std::string_view whole = std::string_view(schema.name()).substr(schema.name().rfind(':') + 1);
    return in_place() ? whole.substr(0, whole.size() - 1) : whole;
  }
  bool in_place() const { return schema.name().ends_with('_') && !schema.name().ends_with("__"); }

  const at::Tensor& first() const { return arguments.front().toTensor(); }
  const at::Tensor& output() const { return returns.front().toTensor(); }
};

/// Calls `visit` with each tensor in `value` that has elements.
template <typename Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined() && value.toTensor().numel() > 0) visit(value.toTensor());
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) for_each_tensor(item, visit);
  }
}

}  // namespace opbench::cost
