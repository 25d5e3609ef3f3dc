#include "spec/case/fill.h"

#include <cmath>
#include <span>

#include "spec/case/field.h"

namespace opbench::spec {
namespace {

bool holds(const Dtype& dtype, std::int64_t value) {
  if (dtype.kind == Dtype::Kind::boolean) return value == 0 || value == 1;
  const int bits = dtype.bytes * 8;
  if (dtype.kind == Dtype::Kind::unsigned_integer) return value >= 0 && (bits == 64 || value >> bits == 0);
  return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
}

Number read_element(const Json& value, const Dtype& dtype) {
  if (dtype.floating()) return as_real(value);
  if (dtype.kind == Dtype::Kind::other) return as_number(value);
  const std::int64_t integer = value.is_boolean() ? std::int64_t{as_bool(value)} : as_integer(value);
  if (!holds(dtype, integer))
    throw Fault(value, std::string(dtype.name) + " cannot hold " + shown(value) + ".");
  return integer;
}

Number number_for(const Dtype& dtype, std::int64_t value) {
  return dtype.floating() ? Number(static_cast<double>(value)) : Number(value);
}

Number element_or(const Json& object, std::string_view key, const Dtype& dtype, std::int64_t fallback) {
  const Json* value = find_field(object, key);
  return value != nullptr ? read_element(*value, dtype) : number_for(dtype, fallback);
}

double real_or(const Json& object, std::string_view key, double fallback) {
  const Json* value = find_field(object, key);
  if (value == nullptr) return fallback;
  const double real = as_real(*value);
  if (!std::isfinite(real)) throw Fault(*value, "expected a finite number.");
  if (real < 0 && key != "mean") throw Fault(*value, "expected 0 or more, found " + shown(*value) + ".");
  return real;
}

std::optional<std::int64_t> optional_integer(const Json& object, std::string_view key, std::int64_t least) {
  const Json* value = find_field(object, key);
  return value != nullptr ? std::optional(as_integer(*value, least)) : std::nullopt;
}

void check_order(const Json& where, const Number& low, const Number& high) {
  const bool reversed = low.index() == high.index() ? low > high : to_real(low) > to_real(high);
  if (reversed || !std::isfinite(to_real(high) - to_real(low))) {
    throw Fault(where, "a range of values is two finite numbers, the lower first.");
  }
}

/// `value` is a fill's name, or an object with that name as its "type".
Fill read_named_fill(const Json& value, const Dtype& dtype) {
  const auto allow = [&](Names keys) {
    if (value.is_object()) check_keys(value, keys);
  };
  const auto name = as_choice(value.is_object() ? require_field(value, "type") : value, "fill",
                              {"default", "uniform", "normal", "constant", "zeros", "ones", "range", "zipf",
                               "offsets", "permutation", "mask"});
  if (name == "uniform") {
    allow({"type", "low", "high"});
    // With no ends, integers are as uniform as their operator allows: from 0 to 1 would make poor indices.
    const bool has_ends =
        value.is_object() && (find_field(value, "low") != nullptr || find_field(value, "high") != nullptr);
    if (!has_ends && !dtype.floating()) return fill::Default{};
    const fill::Uniform uniform{element_or(value, "low", dtype, 0), element_or(value, "high", dtype, 1)};
    check_order(value, uniform.low, uniform.high);
    return uniform;
  }
  if (name == "normal") {
    allow({"type", "mean", "std"});
    if (!dtype.floating()) throw Fault(value, R"(a normal fill needs a floating dtype. Use "value_range".)");
    return fill::Normal{real_or(value, "mean", 0), real_or(value, "std", 1)};
  }
  if (name == "constant") {
    allow({"type", "value"});
    return fill::Constant{read_element(require_field(value, "value"), dtype)};
  }
  if (name == "range") {
    allow({"type", "start", "step"});
    // An unsigned tensor may count down.
    return fill::Range{element_or(value, "start", dtype, 0),
                       element_or(value, "step", dtype.floating() ? dtype : *find_dtype("int64"), 1)};
  }
  if (name == "zipf") {
    allow({"type", "exponent", "count"});
    return fill::Zipf{real_or(value, "exponent", 1), optional_integer(value, "count", 1)};
  }
  if (name == "offsets") {
    allow({"type", "end"});
    return fill::Offsets{optional_integer(value, "end", 0)};
  }
  if (name == "mask") {
    allow({"type", "density"});
    const double density = real_or(value, "density", fill::Mask{}.density);
    if (density > 1) throw Fault(require_field(value, "density"), "a mask's density is from 0 to 1.");
    return fill::Mask{density};
  }
  allow({"type"});
  if (name == "permutation") return fill::Permutation{};
  if (name == "default") return fill::Default{};
  return fill::Constant{number_for(dtype, name == "ones" ? 1 : 0)};
}

void read_nested(const Json& value, std::span<const std::int64_t> shape, const Dtype& dtype,
                 fill::Values& out) {
  if (shape.empty()) {
    out.values.push_back(read_element(value, dtype));
    return;
  }
  if (std::ssize(as_list(value)) != shape[0]) {
    throw Fault(value, "the shape needs " + std::to_string(shape[0]) + " values here, and there are " +
                           std::to_string(value.size()) + ".");
  }
  for (const Json& item : as_list(value)) read_nested(item, shape.subspan(1), dtype, out);
}

}  // namespace

const Json::array_t& as_value_range(const Json& value) {
  if (as_list(value).size() != 2) throw Fault(value, "expected [min, max], found " + shown(value) + ".");
  check_order(value, as_number(value.front()), as_number(value.back()));
  return as_list(value);
}

Fill read_fill(const Json& tensor, const Dtype& dtype, const std::vector<std::int64_t>& shape,
               std::int64_t elements) {
  std::string_view key;
  const Json* value = nullptr;
  for (const std::string_view candidate : {"value_range", "fill", "values", "file"}) {
    const Json* found = find_field(tensor, candidate);
    if (found == nullptr) continue;
    if (value != nullptr) {
      throw Fault(*found,
                  shown(key) + " and " + shown(candidate) + " both give the tensor's values. Keep one.");
    }
    key = candidate;
    value = found;
  }
  if (value == nullptr) return fill::Default{};
  if (key == "file") return fill::File{as_text(*value)};
  if (key == "value_range") {
    const auto& ends = as_value_range(*value);
    return fill::Uniform{read_element(ends[0], dtype), read_element(ends[1], dtype)};
  }
  if (key == "values") {
    const bool flat = value->is_array() && (value->empty() || !value->front().is_array());
    fill::Values values;
    read_nested(*value, flat ? std::span<const std::int64_t>(&elements, 1) : std::span(shape), dtype, values);
    return values;
  }
  const bool named = value->is_object() || (value->is_string() && !number_in(as_text(*value)));
  return named ? read_named_fill(*value, dtype) : fill::Constant{read_element(*value, dtype)};
}

}  // namespace opbench::spec
