#include "ops/rules/valid_fills.h"

#include <algorithm>
#include <cmath>

#include "runtime/inputs/dtype.h"
#include "runtime/inputs/memory.h"
#include "runtime/inputs/random.h"

namespace opbench::ops {
namespace {

spec::Tensor* tensor_named(NamedValues& values, std::string_view name) {
  auto* argument = values.find(name);
  return argument != nullptr ? as<spec::Tensor>(*argument) : nullptr;
}

bool has_default_fill(const spec::Tensor& tensor) {
  return std::holds_alternative<spec::fill::Default>(tensor.fill);
}

bool is_integer(const spec::Tensor& tensor) {
  return c10::isIntegralType(inputs::dtype_named(tensor.dtype), /*includeBool=*/false);
}

/// A narrow dtype indexes as far as it can.
std::int64_t reachable(const spec::Tensor& tensor, std::int64_t count) {
  const auto dtype = inputs::dtype_named(tensor.dtype);
  const auto bits = 8 * c10::elementSize(dtype) - (c10::isSignedType(dtype) ? 1 : 0);
  return std::clamp<std::int64_t>(count, 1, bits < 63 ? std::int64_t{1} << bits : INT64_MAX);
}

void fill_below(spec::Tensor& tensor, std::int64_t count) {
  if (!is_integer(tensor)) return;
  count = reachable(tensor, count);
  if (has_default_fill(tensor)) tensor.fill = spec::fill::Uniform{std::int64_t{0}, count - 1};
  if (auto* zipf = std::get_if<spec::fill::Zipf>(&tensor.fill); zipf != nullptr && !zipf->count)
    zipf->count = count;
}

spec::fill::Values room_for(std::int64_t count) {
  inputs::require_memory(static_cast<double>(count) * 2 * sizeof(spec::Number), "the list of valid values");
  spec::fill::Values room;
  room.values.reserve(count);
  return room;
}

/// `count` values, in rows of `row`: the starts or the lengths of nearly equal parts of `total`.
spec::Fill parts_of(std::int64_t total, std::int64_t parts, std::int64_t row, std::int64_t count,
                    bool as_offsets) {
  if (as_offsets && row == count && total % parts == 0)
    return spec::fill::Range{std::int64_t{0}, total / parts};
  const auto start = [&](std::int64_t part) {
    return part * (total / parts) + std::min(part, total % parts);
  };
  auto fill = room_for(count);
  for (std::int64_t i = 0; i < count; ++i) {
    fill.values.emplace_back(as_offsets ? start(i % row) : start(i % row + 1) - start(i % row));
  }
  return fill;
}

}  // namespace

std::vector<std::int64_t> ValidFills::shape(std::string_view name) const {
  const auto* tensor = tensor_named(values, name);
  return tensor != nullptr ? tensor->shape : std::vector<std::int64_t>();
}

std::int64_t ValidFills::size(std::string_view name, std::int64_t dim) const {
  const auto sizes = shape(name);
  if (dim < 0) dim += std::ssize(sizes);
  return dim >= 0 && dim < std::ssize(sizes) ? sizes[dim] : 1;
}

std::int64_t ValidFills::elements(std::string_view name, std::size_t dims) const {
  const auto sizes = shape(name);
  std::int64_t product = 1;
  for (auto i = sizes.size() - std::min(dims, sizes.size()); i < sizes.size(); ++i) {
    if (__builtin_mul_overflow(product, sizes[i], &product)) return INT64_MAX;
  }
  return product;
}

void ValidFills::between(std::string_view name, std::int64_t low, std::int64_t high) const {
  auto* tensor = tensor_named(values, name);
  if (tensor == nullptr || !has_default_fill(*tensor) || !is_integer(*tensor)) return;
  tensor->fill = spec::fill::Uniform{low, std::max(low, high)};
}

void ValidFills::below(std::string_view name, std::int64_t count) const {
  if (auto* tensor = tensor_named(values, name)) fill_below(*tensor, count);
}

void ValidFills::advanced_indices() const {
  auto* indices = as<spec::List>(values.at("indices"));
  if (indices == nullptr) return;
  std::int64_t dim = 0;
  for (auto& item : indices->items) {
    auto* index = as<spec::Tensor>(item);
    const bool mask = index != nullptr && (index->dtype == "bool" || index->dtype == "uint8");
    if (index != nullptr) fill_below(*index, mask ? 2 : size("self", dim));
    dim += mask ? std::ssize(index->shape) : 1;
  }
}

void ValidFills::bag_offsets() const {
  auto* offsets = tensor_named(values, "offsets");
  if (offsets == nullptr) return;
  const auto* uneven = std::get_if<spec::fill::Offsets>(&offsets->fill);
  if (uneven == nullptr && !has_default_fill(*offsets)) return;
  const auto count = elements("offsets");
  const auto end = uneven != nullptr && uneven->end ? *uneven->end : elements("indices");
  const bool closed = values.given("include_last_offset") && values.flag("include_last_offset");
  const auto bags = closed ? count - 1 : count;
  if (bags <= 0) {
    offsets->fill = spec::fill::Constant{std::int64_t{0}};
  } else if (uneven == nullptr) {
    offsets->fill = parts_of(end, bags, count, count, /*as_offsets=*/true);
  } else if (!closed) {
    offsets->fill = spec::fill::Offsets{end};
  } else {
    auto starts = room_for(count);
    starts.values.emplace_back(std::int64_t{0});
    for (const auto start : inputs::Random(seed).sorted(bags - 1, end)) starts.values.emplace_back(start);
    starts.values.emplace_back(end);
    offsets->fill = std::move(starts);
    offsets->redraw = spec::Redraw::inner_offsets;
  }
}

void ValidFills::equal_parts(std::string_view name, std::int64_t total, bool as_offsets) const {
  auto* tensor = tensor_named(values, name);
  const auto row = size(name, -1), parts = as_offsets ? row - 1 : row;
  if (tensor == nullptr || !has_default_fill(*tensor)) return;
  tensor->fill = parts_of(total, std::max<std::int64_t>(parts, 1), row, elements(name), as_offsets);
}

void ValidFills::packed_batches(std::string_view data, std::int64_t sequences) const {
  auto* tensor = tensor_named(values, "batch_sizes");
  if (tensor == nullptr || !has_default_fill(*tensor)) return;
  const auto length = std::max<std::int64_t>(elements("batch_sizes"), 1), rows = size(data, 0);
  if (sequences == 0) sequences = (rows + length - 1) / length;
  auto later = std::get<spec::fill::Values>(parts_of(rows - sequences, std::max<std::int64_t>(length - 1, 1),
                                                     length, length - 1, /*as_offsets=*/false));
  later.values.emplace(later.values.begin(), sequences);
  tensor->fill = std::move(later);
  tensor->on_cpu = true;
}

void ValidFills::mask_selecting(std::int64_t count, std::string_view over) const {
  auto* mask = tensor_named(values, "mask");
  if (mask == nullptr || !has_default_fill(*mask)) return;
  for (std::int64_t dim = -1; dim >= -std::ssize(shape(over)); --dim) {
    if (size("mask", dim) == 1) count /= std::max<std::int64_t>(size(over, dim), 1);
  }
  const auto places = elements("mask");
  auto fill = room_for(places);
  inputs::Random random(seed);
  for (std::int64_t left = places; left > 0; --left) {
    const bool selected = random.between(1, left) <= count;
    count -= selected ? 1 : 0;
    fill.values.emplace_back(std::int64_t{selected});
  }
  mask->fill = std::move(fill);
  mask->redraw = spec::Redraw::shuffled;
}

void ValidFills::ascending(std::string_view name) const {
  auto* tensor = tensor_named(values, name);
  if (tensor == nullptr || !has_default_fill(*tensor) || tensor->dtype == "bool") return;
  const auto row = std::max<std::int64_t>(size(name, -1), 1), count = elements(name);
  double low = 0, high = is_integer(*tensor) ? static_cast<double>(reachable(*tensor, row) - 1) : 1;
  if (auto* sought = tensor_named(values, "self")) {
    fill_below(*sought, std::llround(high) + 1);
    if (const auto* range = std::get_if<spec::fill::Uniform>(&sought->fill))
      std::tie(low, high) = std::pair(spec::to_real(range->low), spec::to_real(range->high));
  }
  auto fill = room_for(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const double value = low + (high - low) * static_cast<double>(i % row) / static_cast<double>(row);
    fill.values.push_back(is_integer(*tensor) ? spec::Number(std::int64_t{std::llround(value)})
                                              : spec::Number(value));
  }
  tensor->fill = std::move(fill);
}

void ValidFills::positive_definite(std::size_t position) const {
  if (auto* matrix = as<spec::Tensor>(values.items.at(position).second)) {
    matrix->heavy_diagonal =
        has_default_fill(*matrix) && matrix->shape.size() >= 2 && matrix->layout == spec::Layout::strided;
  }
}

}  // namespace opbench::ops
