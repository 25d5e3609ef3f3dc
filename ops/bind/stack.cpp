#include "ops/bind/stack.h"

#include <ATen/ScalarOps.h>
#include <ATen/core/jit_type.h>

#include "ops/bind/enums.h"
#include "runtime/inputs/dtype.h"

namespace opbench::ops {
namespace {

c10::Scalar scalar_of(const spec::Argument& value) {
  if (const auto* flag = as<bool>(value)) return *flag;
  if (const auto* integer = as<std::int64_t>(value)) return *integer;
  if (const auto* real = as<double>(value)) return *real;
  return c10::complex<double>(std::get<std::complex<double>>(value.value));
}

/// What Python makes of the 2 in torch.add(x, 2): a tensor that takes no part in type promotion.
at::Tensor wrapped_number(const c10::Scalar& number) {
  auto tensor = c10::scalar_to_tensor(number);
  tensor.unsafeGetTensorImpl()->set_wrapped_number(true);
  return tensor;
}

c10::TypePtr element_type(Kind kind) {
  switch (kind) {
    case Kind::tensor:
      return c10::TensorType::get();
    case Kind::scalar:
      return c10::NumberType::get();
    case Kind::real:
      return c10::FloatType::get();
    case Kind::complex:
      return c10::ComplexType::get();
    case Kind::boolean:
      return c10::BoolType::get();
    case Kind::string:
      return c10::StringType::get();
    case Kind::device:
      return c10::DeviceObjType::get();
    case Kind::any:
    case Kind::other:
      return c10::AnyType::get();
    default:
      return c10::IntType::get();
  }
}

}  // namespace

Arguments StackMaker::operator()(const Signature& signature, const NamedValues& values) const {
  Arguments arguments;
  for (const auto& [name, value] : values.items) {
    const auto i = arguments.names.size();
    arguments.names.push_back(name);
    arguments.values.push_back(i < signature.parameters.size() ? typed(signature.parameters[i].type, value)
                                                               : untyped(value));
  }
  return arguments;
}

c10::IValue StackMaker::typed(const Type& type, const spec::Argument& value) const {
  if (type.optional && is_none(value)) return {};
  if (!type.list) return item(type.kind, value);
  const auto element = element_type(type.kind);
  c10::impl::GenericList result(type.optional_items ? c10::TypePtr(c10::OptionalType::get(element))
                                                    : element);
  if (const auto* list = as<spec::List>(value)) {
    for (const auto& each : list->items) {
      result.push_back(type.optional_items && is_none(each) ? c10::IValue() : item(type.kind, each));
    }
  } else {
    result.resize(type.length, item(type.kind, value));
  }
  return result;
}

c10::IValue StackMaker::item(Kind kind, const spec::Argument& value) const {
  const auto* text = as<std::string>(value);
  switch (kind) {
    case Kind::any:
    case Kind::other:
      return untyped(value);
    case Kind::tensor:
      if (const auto* tensor = as<spec::Tensor>(value)) return make_tensor(*tensor);
      return is_none(value) ? at::Tensor() : wrapped_number(scalar_of(value));
    case Kind::scalar:
      return scalar_of(value);
    case Kind::integer:
      return integer_in(value).value();
    case Kind::real:
      return scalar_of(value).toDouble();
    case Kind::complex:
      return scalar_of(value).toComplexDouble();
    case Kind::boolean:
      return scalar_of(value).toBool();
    case Kind::string:
      return *text;
    case Kind::device:
      return on_cpu ? c10::Device(c10::kCPU)
                    : c10::Device(text != nullptr ? *text : as<spec::Device>(value)->name);
    default:
      const auto number = text != nullptr ? enum_value(kind, *text).value() : scalar_of(value).toLong();
      if (kind == Kind::dtype && widen_dtypes) return inputs::widened(static_cast<c10::ScalarType>(number));
      return number;
  }
}

c10::IValue StackMaker::untyped(const spec::Argument& value) const {
  if (is_none(value)) return {};
  if (as<spec::Tensor>(value) != nullptr) return item(Kind::tensor, value);
  if (as<std::string>(value) != nullptr) return item(Kind::string, value);
  if (as<spec::Device>(value) != nullptr) return item(Kind::device, value);
  const auto* list = as<spec::List>(value);
  if (list == nullptr) return scalar_of(value);
  Stack items;
  for (const auto& each : list->items) items.push_back(untyped(each));
  const auto type_of_item = [](const c10::IValue& each) {
    return each.isTensor() ? c10::TypePtr(c10::TensorType::get()) : each.type();
  };
  c10::TypePtr element = items.empty() ? c10::AnyType::get() : type_of_item(items[0]);
  for (const auto& each : items) {
    if (*type_of_item(each) != *element) element = c10::AnyType::get();
  }
  c10::impl::GenericList result(element);
  for (auto& each : items) result.push_back(std::move(each));
  return result;
}

}  // namespace opbench::ops
