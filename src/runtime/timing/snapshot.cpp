#include "runtime/timing/snapshot.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <limits>

namespace opbench::timing {
namespace {

bool is_plain(const at::Tensor& tensor) { return tensor.layout() == c10::kStrided && !tensor.is_nested(); }

bool moved_from(const at::Tensor& tensor, const at::Tensor& alias) {
  return is_plain(tensor) &&
         (tensor.sizes() != alias.sizes() || tensor.strides() != alias.strides() ||
          tensor.storage_offset() != alias.storage_offset() || !tensor.is_alias_of(alias));
}

/// A view with each broadcast dimension cut to one element, since copy_ refuses to write one twice.
at::Tensor without_repeats(at::Tensor tensor) {
  for (std::int64_t d = 0; is_plain(tensor) && d < tensor.dim(); ++d)
    if (tensor.stride(d) == 0 && tensor.size(d) > 1) tensor = tensor.narrow(d, 0, 1);
  return tensor;
}

std::int64_t version_of(const at::Tensor& tensor) { return tensor.is_inference() ? 0 : tensor._version(); }

/// Bits and not values, so that a NaN equals itself. True where the bits cannot be read.
bool has_same_bits(const at::Tensor& tensor, const at::Tensor& copy) {
  const bool readable = is_plain(tensor) && !tensor.is_quantized() && !tensor.is_meta() &&
                        !tensor.is_conj() && !tensor.is_neg() &&
                        !tensor.key_set().has(c10::DispatchKey::Python);
  if (!readable || tensor.numel() == 0) return true;
  if (tensor.is_cpu() && tensor.is_non_overlapping_and_dense() && tensor.strides() == copy.strides())
    return std::memcmp(tensor.const_data_ptr(), copy.const_data_ptr(), tensor.nbytes()) == 0;
  // A last dimension of one element has a stride of 1, which a view of another dtype needs.
  const auto bytes = [](const at::Tensor& each) { return each.unsqueeze(-1).view(c10::kByte); };
  return bytes(tensor).equal(bytes(copy));
}

std::int64_t degenerate_in(const at::Tensor& tensor) {
  if (!is_plain(tensor) || tensor.is_quantized()) return 0;
  if (!tensor.is_floating_point() && !tensor.is_complex()) return tensor.eq(0).sum().item<std::int64_t>();
  // Narrower dtypes are computed in float32.
  const bool wide = c10::toRealValueType(tensor.scalar_type()) == c10::kDouble;
  const at::Tensor size =
      (tensor.is_complex() ? tensor.abs() : tensor).to(wide ? c10::kDouble : c10::kFloat).abs();
  const double least = wide ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  return tensor.numel() - size.ge(least).logical_and(size.isfinite()).sum().item<std::int64_t>();
}

}  // namespace

Snapshot::Snapshot(const std::vector<at::Tensor>& tensors) {
  for (const auto& tensor : tensors) {
    const at::Tensor alias = tensor.detach();
    entries_.push_back({tensor, alias, without_repeats(alias).clone(), version_of(tensor)});
  }
}

Snapshot::~Snapshot() {
  try {
    restore();
  } catch (const std::exception& error) {
    // While an error unwinds the stack, that error is the one to report.
    if (std::uncaught_exceptions() == 0)
      std::cerr << "inputs could not be restored: " << error.what() << '\n';
  }
}

void Snapshot::restore() const {
  const c10::NoGradGuard no_grad;
  for (const auto& [tensor, alias, values, version] : entries_) {
    // x.add_(w) puts x in w's graph, which would grow with every call.
    if (tensor.grad_fn()) (tensor.is_view() ? at::Tensor(tensor._base()) : tensor).detach_();
    if (moved_from(tensor, alias))
      tensor.set_(alias.storage(), alias.storage_offset(), alias.sizes(), alias.strides());
    without_repeats(tensor).copy_(values);
  }
}

std::vector<at::Tensor> Snapshot::keep_changed() {
  std::erase_if(entries_, [](const Entry& entry) {
    return version_of(entry.tensor) == entry.version && !moved_from(entry.tensor, entry.alias) &&
           has_same_bits(without_repeats(entry.alias), entry.values);
  });
  std::vector<at::Tensor> changed;
  changed.reserve(entries_.size());
  for (const auto& entry : entries_) changed.push_back(entry.tensor);
  return changed;
}

bool Snapshot::reshaped() const {
  return std::ranges::any_of(entries_,
                             [](const Entry& entry) { return moved_from(entry.tensor, entry.alias); });
}

std::int64_t Snapshot::degenerate_values() const {
  const c10::NoGradGuard no_grad;
  std::int64_t count = 0;
  for (const auto& entry : entries_) count += degenerate_in(entry.tensor);
  return count;
}

std::int64_t Snapshot::device_bytes() const {
  std::int64_t bytes = 0;
  for (const auto& entry : entries_)
    if (!entry.values.is_cpu() && is_plain(entry.values))
      bytes += static_cast<std::int64_t>(entry.values.nbytes());
  return bytes;
}

}  // namespace opbench::timing
