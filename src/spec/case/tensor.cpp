#include "spec/case/tensor.h"

#include <algorithm>

#include "spec/case/field.h"
#include "spec/case/fill.h"
#include "text/suggest.h"

namespace opbench::spec {
namespace {

std::vector<std::int64_t> read_sizes(const Json& list) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(as_list(list).size());
  for (const Json& size : as_list(list)) {
    if (size.is_array())
      throw Fault(size, R"(a size is a list. If it is a range, add "__range__": ["shape"].)");
    sizes.push_back(as_integer(size, 0));
  }
  return sizes;
}

std::vector<std::int64_t> shape_of_nested(const Json& values) {
  std::vector<std::int64_t> shape;
  for (const Json* level = &values; level->is_array(); level = &level->front()) {
    shape.push_back(static_cast<std::int64_t>(level->size()));
    if (level->empty()) break;
  }
  return shape;
}

/// Whether the tensor fits on a device is for the worker to say. This refuses only what fits nowhere.
std::int64_t count_elements(const Json& object, const Tensor& tensor, int element_bytes) {
  if (std::ranges::count(tensor.shape, 0) > 0) return 0;
  std::int64_t bytes = element_bytes;
  for (const auto size : tensor.shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) {
      throw Fault(object, "this tensor cannot fit in any memory: it has more than 2^63 bytes.");
    }
  }
  return bytes / element_bytes;
}

void read_strided_storage(const Json& object, Tensor& tensor) {
  const std::string rank = std::to_string(tensor.shape.size());
  if (const Json* density = find_field(object, "density")) {
    throw Fault(*density, R"("density" needs a sparse "layout", such as "sparse_coo".)");
  }
  if (const Json* offset = find_field(object, "storage_offset"))
    tensor.storage_offset = as_integer(*offset, 0);
  if (const Json* format = find_field(object, "memory_format")) {
    tensor.memory_format = read_memory_format(*format);
    const std::size_t needed = tensor.memory_format == MemoryFormat::channels_last ? 4 : 5;
    if (tensor.memory_format != MemoryFormat::contiguous && tensor.shape.size() != needed) {
      throw Fault(*format, shown(*format) + " needs " + std::to_string(needed) +
                               " dimensions, and the shape has " + rank + ".");
    }
  }
  if (const Json* stride = find_field(object, "stride")) {
    tensor.stride = read_sizes(*stride);
    if (tensor.stride->size() != tensor.shape.size()) {
      throw Fault(*stride, "give one stride for each of the shape's " + rank + " dimensions.");
    }
    if (tensor.memory_format != MemoryFormat::contiguous) {
      throw Fault(*stride, R"("stride" and "memory_format" both set the strides. Keep one.)");
    }
  }
}

void read_sparse_storage(const Json& object, Tensor& tensor) {
  for (const std::string key : {"stride", "storage_offset", "memory_format"}) {
    if (const Json* field = find_field(object, key))
      throw Fault(*field, "a sparse tensor has no " + key + ".");
  }
  if (tensor.layout == Layout::sparse_csr && tensor.shape.size() < 2) {
    throw Fault(object, "a sparse_csr tensor needs 2 dimensions or more.");
  }
  if (const Json* density = find_field(object, "density")) {
    tensor.density = as_real(*density);
    if (!(tensor.density >= 0 && tensor.density <= 1))
      throw Fault(*density, "a density lies between 0 and 1.");
  }
}

}  // namespace

const Dtype& read_dtype(const Json& value) {
  if (value.is_array())
    throw Fault(value, R"(a dtype is a list. If these are choices, add "__range__": ["dtype"].)");
  if (const Dtype* dtype = find_dtype(as_text(value))) return *dtype;
  std::string advice = text::did_you_mean(as_text(value), dtype_spellings());
  if (advice.empty()) advice = R"( Use PyTorch's name, such as "float32" or "int64".)";
  throw Fault(value, "unknown dtype " + shown(value) + "." + advice);
}

MemoryFormat read_memory_format(const Json& value) {
  const auto name = as_choice(value, "memory format",
                              {"contiguous", "contiguous_format", "channels_last", "channels_last_3d"});
  if (name == "channels_last") return MemoryFormat::channels_last;
  return name == "channels_last_3d" ? MemoryFormat::channels_last_3d : MemoryFormat::contiguous;
}

Layout read_layout(const Json& value) {
  const auto name = as_choice(value, "layout", {"strided", "sparse_coo", "sparse_csr"});
  if (name == "strided") return Layout::strided;
  return name == "sparse_coo" ? Layout::sparse_coo : Layout::sparse_csr;
}

Tensor read_tensor(const Json& object) {
  check_keys(object, {"type", "dtype", "shape", "requires_grad", "stride", "storage_offset", "memory_format",
                      "layout", "density", "device", "value_range", "fill", "values", "file", "__range__",
                      "__copy__"});
  Tensor tensor;
  const Dtype& dtype = read_dtype(require_field(object, "dtype"));
  tensor.dtype = dtype.name;
  const Json* values = find_field(object, "values");
  tensor.shape = values != nullptr && find_field(object, "shape") == nullptr
                     ? shape_of_nested(*values)
                     : read_sizes(require_field(object, "shape"));
  if (const Json* layout = find_field(object, "layout")) tensor.layout = read_layout(*layout);
  if (tensor.layout == Layout::strided) {
    read_strided_storage(object, tensor);
  } else {
    read_sparse_storage(object, tensor);
  }
  if (const Json* device = find_field(object, "device")) {
    tensor.on_cpu = as_choice(*device, "tensor device", {"cpu", "default"}) == "cpu";
  }
  if (const Json* grad = find_field(object, "requires_grad")) {
    tensor.requires_grad = as_bool(*grad);
    if (*tensor.requires_grad && !dtype.floating()) {
      throw Fault(*grad,
                  "a tensor of " + tensor.dtype + " can have no gradient. Leave \"requires_grad\" out.");
    }
  }
  tensor.fill = read_fill(object, dtype, tensor.shape, count_elements(object, tensor, dtype.bytes));
  return tensor;
}

}  // namespace opbench::spec
