#include "ops/bind/signature.h"

#include <ATen/core/function_schema.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>

#include "ops/bind/named_values.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::ops {
namespace {

Kind kind_of_type(const c10::Type& type) {
  switch (type.kind()) {
    case c10::TypeKind::TensorType:
      return Kind::tensor;
    case c10::TypeKind::NumberType:
      return Kind::scalar;
    case c10::TypeKind::IntType:
    case c10::TypeKind::SymIntType:
      return Kind::integer;
    case c10::TypeKind::FloatType:
    case c10::TypeKind::SymFloatType:
      return Kind::real;
    case c10::TypeKind::ComplexType:
      return Kind::complex;
    case c10::TypeKind::BoolType:
    case c10::TypeKind::SymBoolType:
      return Kind::boolean;
    case c10::TypeKind::StringType:
      return Kind::string;
    case c10::TypeKind::DeviceObjType:
      return Kind::device;
    case c10::TypeKind::ScalarTypeType:
      return Kind::dtype;
    case c10::TypeKind::LayoutType:
      return Kind::layout;
    case c10::TypeKind::MemoryFormatType:
      return Kind::memory_format;
    case c10::TypeKind::AnyType:
    case c10::TypeKind::ListType:
      return Kind::any;
    default:
      return Kind::other;
  }
}

Type type_of(const c10::Argument& argument) {
  auto inner = argument.real_type();
  Type type{.length = argument.N().value_or(0), .text = inner->str()};
  const auto unwrap = [&](c10::TypeKind wrapper) {
    if (inner->kind() != wrapper) return false;
    inner = inner->containedType(0);
    return true;
  };
  type.optional = unwrap(c10::TypeKind::OptionalType);
  type.list = unwrap(c10::TypeKind::ListType);
  type.optional_items = unwrap(c10::TypeKind::OptionalType);
  type.kind = kind_of_type(*inner);
  return type;
}

spec::Argument argument_of(const c10::IValue& value) {
  if (value.isBool()) return {value.toBool()};
  if (value.isInt()) return {value.toInt()};
  if (value.isDouble()) return {value.toDouble()};
  if (value.isComplexDouble()) return {std::complex<double>(value.toComplexDouble())};
  if (value.isString()) return {value.toStringRef()};
  if (value.isDevice()) return {spec::Device{value.toDevice().str()}};
  if (!value.isList()) return {};
  spec::List list;
  for (const auto& item : value.toListRef()) list.items.push_back(argument_of(item));
  return {std::move(list)};
}

spec::Argument python_literal(const std::string& literal) {
  if (literal == "None") return {};
  if (literal == "True" || literal == "False") return {literal == "True"};
  if (literal.front() == '\'') return {literal.substr(1, literal.size() - 2)};
  if (literal.find_first_of(".e") == std::string::npos) return {std::int64_t{std::stoll(literal)}};
  return {std::stod(literal)};
}

bool is_written(const c10::Argument& argument) {
  const auto* alias = argument.alias_info();
  if (alias == nullptr) return false;
  return alias->isWrite() || (!alias->containedTypes().empty() && alias->containedTypes()[0].isWrite());
}

}  // namespace

Signature signature_of(const c10::FunctionSchema& schema) {
  Signature signature{.variadic = schema.is_vararg()};
  for (const auto& argument : schema.arguments()) {
    Parameter parameter{argument.name(), type_of(argument), {}, argument.kwarg_only(), is_written(argument)};
    if (argument.default_value()) parameter.default_value = argument_of(*argument.default_value());
    signature.in_place |= parameter.written && (schema.returns().empty() || is_written(schema.returns()[0]));
    signature.parameters.push_back(std::move(parameter));
  }
  return signature;
}

Signature typed_signature(const std::string& parameters) {
  try {
    return signature_of(torch::jit::parseSchema("opbench::op(" + parameters + ") -> ()", false));
  } catch (const std::exception& error) {
    throw InputError(
        text::concat("the parameters (", parameters, ") are not in schema syntax: ", error.what()));
  }
}

Signature python_signature(std::string_view parameters) {
  Signature signature;
  bool keyword_only = false;
  for (const auto& item : text::split(parameters, ',')) {
    const auto parts = text::split(text::trim(item), '=');
    if (parts.empty() || parts[0].empty()) continue;
    if (parts[0] == "*") {
      keyword_only = true;
      continue;
    }
    Parameter parameter{.name = parts[0], .keyword_only = keyword_only};
    if (parts.size() > 1) parameter.default_value = python_literal(parts[1]);
    signature.parameters.push_back(std::move(parameter));
  }
  return signature;
}

}  // namespace opbench::ops
