#include "runtime/inputs/tensor.h"

#include <ATen/ops/_sparse_coo_tensor_unsafe.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "runtime/inputs/draws.h"
#include "runtime/inputs/dtype.h"
#include "runtime/inputs/memory.h"
#include "runtime/inputs/values.h"
#include "text/strings.h"

namespace opbench::inputs {
namespace {

/// A double, since the shape that must be refused may overflow an integer.
double element_count(c10::IntArrayRef shape) {
  double count = 1;
  for (const auto size : shape) count *= static_cast<double>(size);
  return count;
}

bool lists_every_element(const spec::Fill& fill) {
  return std::holds_alternative<spec::fill::Values>(fill) || std::holds_alternative<spec::fill::File>(fill);
}

/// What the values of a tensor with no fill come from.
spec::Fill implied_fill(const spec::Tensor& tensor, protocol::Distribution distribution) {
  // Squares of the largest, and their sums in float32, are far from overflowing even float16.
  constexpr double smallest = 1e-3, largest = 1e2;
  using enum protocol::Distribution;
  if (distribution == unit || !takes_distribution(tensor))
    return default_fill(dtype_named(tensor.dtype), tensor.shape.empty());
  if (distribution == symmetric) return spec::fill::Uniform{-1.0, 1.0};
  if (distribution == normal) return spec::fill::Normal{};
  return spec::fill::LogUniform{.low = smallest, .high = largest, .either_sign = distribution == wide};
}

bool has_no_fill(const spec::Tensor& tensor) {
  return std::holds_alternative<spec::fill::Default>(tensor.fill);
}

using Sizes = std::vector<std::int64_t>;

/// Bytes of host memory: the tensor's own, and those needed only while it is made.
struct Footprint {
  double kept, temporary;
};

class TensorBuilder {
 public:
  TensorBuilder(const spec::Tensor& tensor, const TensorMaker& maker)
      : spec_(tensor),
        maker_(maker),
        dtype_(dtype_named(tensor.dtype)),
        device_(tensor.on_cpu ? c10::kCPU : maker.device),
        random_(maker.seed, tensor.stream.value_or(maker.made)),
        implied_(implied_fill(tensor, maker.distribution)) {}

  Footprint footprint() const {
    const auto size = static_cast<double>(c10::elementSize(maker_.widen ? widened(dtype_) : dtype_));
    // A widened tensor is first made in its own dtype.
    const double unwidened = maker_.widen ? static_cast<double>(c10::elementSize(dtype_)) : 0;
    const double all = element_count(spec_.shape);
    if (spec_.layout != spec::Layout::strided) {
      const double stored = lists_every_element(spec_.fill) ? all : std::round(all * spec_.density);
      const double index = sizeof(std::int64_t);
      return {stored * (size + index * static_cast<double>(spec_.shape.size())),
              stored * (unwidened + index)};
    }
    if (is_strided()) return {storage_size() * size, element_count(filled_shape()) * (unwidened + size)};
    return {all * size,
            all * (unwidened + (spec_.memory_format == spec::MemoryFormat::contiguous ? 0 : size))};
  }

  void check_room() const {
    const auto [kept, temporary] = footprint();
    require_memory(kept + temporary, spec_.dtype + "[" + text::join(spec_.shape, ",") + "]");
  }

  at::Tensor build() {
    check_room();
    at::Tensor tensor = spec_.layout != spec::Layout::strided ? sparse()
                        : is_strided() ? strided()
                                       : values(spec_.shape).to(device_).contiguous(memory_format());
    if (first_draw_.defined()) add_to_draws(tensor);
    if (spec_.heavy_diagonal) weigh_diagonal(tensor);
    return tensor;
  }

 private:
  const spec::Fill& fill() const { return has_no_fill(spec_) ? implied_ : spec_.fill; }

  at::Tensor values(c10::IntArrayRef shape) {
    auto tensor = make_values(shape, dtype_, fill(), random_, maker_.directory);
    if (maker_.widen) tensor = tensor.to(widened(dtype_));
    if (maker_.draws && ValueSource::varies(fill(), spec_.redraw) && tensor.numel() > 0) first_draw_ = tensor;
    return tensor;
  }

  void add_to_draws(const at::Tensor& tensor) const {
    const at::Tensor stored = tensor.layout() != c10::kStrided ? stored_values(tensor)
                              : is_strided() ? tensor.as_strided(distinct_shape(), strides())
                                             : tensor;
    // Elements that overlap, or that are packed into less than a byte, cannot each be given a value.
    if (stored.sizes() != first_draw_.sizes() || stored.nbytes() > stored.storage().nbytes()) return;
    if (is_opaque(dtype_)) return add_bits_to_draws(stored);
    maker_.draws->add(stored, {redrawn_part(first_draw_).clone(), dtype_, fill(), spec_.redraw, random_},
                      has_no_fill(spec_) && spec_.shape.empty());
  }

  /// libtorch cannot even copy some packed dtypes, so their bits are taken for integers.
  void add_bits_to_draws(const at::Tensor& stored) const {
    const auto bits = stored.itemsize() == 1 ? c10::kChar : c10::kShort;
    const std::int64_t half = std::int64_t{1} << (8 * stored.itemsize() - 1);
    const at::Tensor first = redrawn_part(first_draw_.view(bits)).clone();
    maker_.draws->add(stored.view(bits),
                      {first, bits, spec::fill::Uniform{-half, half - 1}, spec_.redraw, random_}, false);
  }

  void weigh_diagonal(const at::Tensor& matrix) const {
    // Through an alias with a version of its own, since this write is no reason to hold the tensor.
    const auto weigh = [diagonal = matrix.variable_data().diagonal(0, -2, -1),
                        weight = 2 * matrix.size(-1)](std::uint64_t) { diagonal.fill_(weight); };
    weigh(0);
    if (maker_.draws) maker_.draws->add(weigh);
  }

  c10::MemoryFormat memory_format() const {
    switch (spec_.memory_format) {
      case spec::MemoryFormat::channels_last:
        return c10::MemoryFormat::ChannelsLast;
      case spec::MemoryFormat::channels_last_3d:
        return c10::MemoryFormat::ChannelsLast3d;
      default:
        return c10::MemoryFormat::Contiguous;
    }
  }

  bool is_strided() const { return spec_.stride || spec_.storage_offset != 0; }

  Sizes strides() const {
    if (spec_.stride) return *spec_.stride;
    return at::empty(spec_.shape, c10::TensorOptions(c10::kMeta), memory_format()).strides().vec();
  }

  double storage_size() const {
    const auto stride = strides();
    double span = 1;
    for (std::size_t dim = 0; dim < spec_.shape.size(); ++dim) {
      span += static_cast<double>(spec_.shape[dim] - 1) * static_cast<double>(stride.at(dim));
    }
    return static_cast<double>(spec_.storage_offset) + (element_count(spec_.shape) > 0 ? span : 0);
  }

  /// Along a stride of 0 every element is the same one, so only the first is written.
  Sizes distinct_shape() const {
    const auto stride = strides();
    auto shape = spec_.shape;
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
      if (stride.at(dim) == 0) shape[dim] = std::min<std::int64_t>(shape[dim], 1);
    }
    return shape;
  }

  Sizes filled_shape() const { return lists_every_element(spec_.fill) ? spec_.shape : distinct_shape(); }

  at::Tensor strided() {
    const auto stride = strides(), distinct = distinct_shape();
    const auto source = values(filled_shape());
    const auto storage = at::zeros({static_cast<std::int64_t>(storage_size())}, source.options());
    storage.as_strided(distinct, stride, spec_.storage_offset)
        .copy_(source.as_strided(distinct, source.strides()));
    return storage.to(device_).as_strided(spec_.shape, stride, spec_.storage_offset).detach();
  }

  at::Tensor sparse() {
    auto tensor = lists_every_element(spec_.fill) ? values(spec_.shape).to_sparse() : random_elements();
    if (spec_.layout == spec::Layout::sparse_csr) tensor = tensor.to_sparse_csr();
    return tensor.to(device_);
  }

  at::Tensor random_elements() {
    const auto dims = static_cast<std::int64_t>(spec_.shape.size());
    const double places = element_count(spec_.shape);
    TORCH_CHECK(places < 0x1p63, "a sparse tensor must have fewer than 2^63 elements");

    // Adding its rank to each of these sorted draws makes them distinct.
    const auto count = static_cast<std::int64_t>(std::round(places * spec_.density));
    const auto draws = random_.sorted(count, static_cast<std::int64_t>(places) - count);
    const auto indices = at::empty({dims, count}, c10::kLong);
    auto* index = indices.data_ptr<std::int64_t>();
    for (std::int64_t i = 0; i < count; ++i) {
      auto place = draws[i] + i;
      for (auto dim = dims; dim-- > 0; place /= spec_.shape[dim])
        index[dim * count + i] = place % spec_.shape[dim];
    }
    const auto elements = values({count});
    return at::_sparse_coo_tensor_unsafe(indices, elements, spec_.shape,
                                         elements.options().layout(c10::kSparse))
        ._coalesced_(true);
  }

  const spec::Tensor& spec_;
  const TensorMaker& maker_;
  c10::ScalarType dtype_;
  c10::Device device_;
  Random random_;
  spec::Fill implied_;
  at::Tensor first_draw_;  ///< The values as they were made, if later draws have others.
};

}  // namespace

bool takes_distribution(const spec::Tensor& tensor) {
  return has_no_fill(tensor) && !tensor.shape.empty() && is_differentiable(dtype_named(tensor.dtype));
}

void TensorMaker::check_room(const std::vector<const spec::Tensor*>& tensors) const {
  double on_host = 0;
  for (const auto* tensor : tensors) {
    const TensorBuilder builder(*tensor, *this);
    builder.check_room();
    if (device.is_cpu() || tensor->on_cpu) on_host += builder.footprint().kept;
  }
  require_memory(on_host, "this case's input");
}

at::Tensor TensorMaker::operator()(const spec::Tensor& tensor) {
  auto result = TensorBuilder(tensor, *this).build();
  ++made;
  if (tensor.requires_grad.value_or(false)) result.requires_grad_();
  return result;
}

}  // namespace opbench::inputs
