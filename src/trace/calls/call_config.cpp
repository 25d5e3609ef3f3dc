#include "trace/calls/call_config.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "trace/calls/schema.h"

namespace opbench::trace {
namespace {

Json typed(const char* type, Json value) { return {{"type", type}, {"value", std::move(value)}}; }

Json tensor_json(const CallConfig& config, const Tensor& tensor, const std::string& parameter) {
  Json json = {{"type", "tensor"},
               {"dtype", tensor.cast_to.empty() ? tensor.dtype : tensor.cast_to},
               {"shape", tensor.shape}};
  if (tensor.known_stride() != contiguous_stride(tensor.shape)) json["stride"] = *tensor.stride;
  if (config.stays_on_cpu(tensor)) json["device"] = "cpu";
  // A trace has its backward operators as calls of their own, so this is rarely true.
  json["requires_grad"] = tensor.requires_grad;
  // Any value in its range is a valid index. That is not so for offsets, or for an ignore_index below 0.
  const bool is_index = parameter == "indices" || parameter == "index" || parameter == "target";
  if (is_index && tensor.range && tensor.range->second >= std::max<std::int64_t>(tensor.range->first, 0) &&
      tensor.dtype.starts_with("int")) {
    json["value_range"] = Sizes{std::max<std::int64_t>(tensor.range->first, 0), tensor.range->second};
  }
  config.annotate(tensor, json);
  return json;
}

Json value_json(const CallConfig& config, const Value& value, const std::string& parameter) {
  if (const auto* flag = value.as<bool>()) return *flag;
  if (const auto* integer = value.as<std::int64_t>()) return *integer;
  if (const auto* real = value.as<double>()) {
    return std::isfinite(*real) ? Json(*real)
                                : typed("float", std::isnan(*real) ? "nan"
                                                 : *real > 0       ? "inf"
                                                                   : "-inf");
  }
  if (const auto* text = value.as<std::string>()) return typed("str", *text);
  if (const auto* device = value.as<Device>()) {
    const bool stays = device->name == "meta" || (device->name == "cpu" && config.from_accelerator);
    return typed("device", stays ? device->name : config.device);
  }
  if (const auto* tensor = value.as<Tensor>()) return tensor_json(config, *tensor, parameter);
  if (const auto* items = value.as<Values>()) {
    Json list = Json::array();
    for (const Value& item : *items) list.push_back(value_json(config, item, parameter));
    return list;
  }
  const auto* lost = value.as<Lost>();
  return lost != nullptr && lost->type == "ComplexDouble" ? typed("complex", Sizes{1, 0}) : Json();
}

/// A trace has a dtype argument as its number in c10::ScalarType, which no reader of a config can decode.
/// PyTorch keeps those numbers from release to release. A rarer dtype stays a number, which also binds.
std::optional<std::string> dtype_name(const Call& call, const Argument& argument) {
  constexpr std::array names{"uint8",   "int8",    "int16",     "int32",     "int64",      "float16",
                             "float32", "float64", "complex32", "complex64", "complex128", "bool",
                             "qint8",   "quint8",  "qint32",    "bfloat16"};
  const auto* number = argument.value.as<std::int64_t>();
  if (number == nullptr || *number < 0 || *number >= std::ssize(names)) return {};
  const auto is_its_dtype = [&](const Parameter& parameter) {
    return parameter.name == argument.name && parameter.item_type() == "ScalarType";
  };
  if (std::ranges::none_of(parameters_of(call.schema), is_its_dtype)) return {};
  return names[*number];
}

}  // namespace

Json CallConfig::build(const Call& call) {
  if (call.schema.empty()) return {};
  Json entry;
  entry["args"].push_back(typed("str", call.schema));
  return entry;
}

Json CallConfig::input(const Call& call) const {
  Json entry = {{"args", Json::array()}};
  const bool factory =
      std::ranges::all_of(call.arguments, [](const Argument& a) { return tensors_in(a.value).empty(); });
  for (const Argument& argument : call.arguments) {
    Json value = value_json(*this, argument.value, argument.name);
    if (const auto name = dtype_name(call, argument)) value = typed("dtype", *name);
    // With no device, a factory makes its tensor on that of the run.
    const auto* named = argument.value.as<Device>();
    if (factory && named != nullptr && named->name != "meta" && (named->name != "cpu" || !from_accelerator) &&
        call.schema.find("Device? " + argument.name) != std::string::npos) {
      value = nullptr;
    }
    if (call.schema.empty()) {
      entry["kwargs"][argument.name] = std::move(value);
    } else {
      entry["args"].push_back(std::move(value));
    }
  }
  return entry;
}

}  // namespace opbench::trace
