#include "ops/cost/traffic.h"

#include <algorithm>
#include <unordered_set>

namespace opbench::cost {
namespace {

const void* identity(const at::Tensor& tensor) { return tensor.storage().unsafeGetStorageImpl(); }

/// An expanded dimension takes no memory.
double stored_bytes(const at::Tensor& tensor) {
  auto bytes = static_cast<double>(tensor.itemsize());
  for (std::int64_t d = 0; d < tensor.dim(); ++d) {
    if (tensor.stride(d) != 0) bytes *= static_cast<double>(tensor.size(d));
  }
  return bytes;
}

void touch(std::map<std::int64_t, double>& views, const at::Tensor& tensor, double bytes) {
  double& most = views[tensor.storage_offset()];
  most = std::max(most, bytes);
}

/// Views may overlap.
double touched(const std::map<std::int64_t, double>& views, double size) {
  double sum = 0;
  for (const auto& [offset, bytes] : views) sum += bytes;
  return std::min(sum, size);
}

}  // namespace

Traffic::Buffer& Traffic::buffer_of(const at::Tensor& tensor) {
  Buffer& buffer = buffers_[identity(tensor)];
  buffer.size = static_cast<double>(tensor.storage().nbytes());
  return buffer;
}

void Traffic::viewed(const at::Tensor& tensor) { buffer_of(tensor); }

void Traffic::allocated(const at::Tensor& tensor) {
  // The address may be that of an operand that has been freed since, whose reads still count.
  Buffer& buffer = buffers_[identity(tensor)];
  if (!buffer.made) freed_reads_ += touched(buffer.reads, buffer.size);
  buffer = {.made = true, .filled = false};
}

bool Traffic::read(const at::Tensor& tensor, std::optional<double> bytes) {
  if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) return true;
  Buffer& buffer = buffer_of(tensor);
  if (bytes == 0) return true;
  if (!buffer.made) touch(buffer.reads, tensor, bytes.value_or(stored_bytes(tensor)));
  return buffer.filled;
}

void Traffic::written(const at::Tensor& tensor, std::optional<double> bytes) {
  Buffer& buffer = buffer_of(tensor);
  buffer.filled = true;
  if (!buffer.made) touch(buffer.writes, tensor, bytes.value_or(stored_bytes(tensor)));
}

bool Traffic::knows(const at::Tensor& tensor) const { return buffers_.contains(identity(tensor)); }

bool Traffic::uses(const at::Tensor& operand) const {
  if (operand.numel() <= 1 || !operand.has_storage()) return true;
  const auto found = buffers_.find(identity(operand));
  return found != buffers_.end() && !(found->second.reads.empty() && found->second.writes.empty());
}

bool Traffic::read_only_from(const std::vector<at::Tensor>& operands) const {
  std::unordered_set<const void*> given;
  for (const at::Tensor& operand : operands) {
    if (operand.defined() && operand.has_storage()) given.insert(identity(operand));
  }
  constexpr double largest_scalar = 16;
  return std::ranges::all_of(buffers_, [&](const auto& entry) {
    return entry.second.reads.empty() || entry.second.size <= largest_scalar || given.contains(entry.first);
  });
}

double Traffic::bytes_read() const {
  double sum = freed_reads_;
  for (const auto& [address, buffer] : buffers_) sum += touched(buffer.reads, buffer.size);
  return sum;
}

double Traffic::bytes_in_place() const {
  double sum = 0;
  for (const auto& [address, buffer] : buffers_) {
    sum += std::min(touched(buffer.reads, buffer.size), touched(buffer.writes, buffer.size));
  }
  return sum;
}

std::optional<double> Traffic::bytes_written(const std::vector<at::Tensor>& results) const {
  Traffic returned = *this;
  for (const at::Tensor& result : results) {
    if (!result.defined() || result.numel() == 0) continue;
    if (!result.has_storage() || !knows(result)) return std::nullopt;
    Buffer& buffer = returned.buffer_of(result);
    if (!buffer.filled) return std::nullopt;
    if (buffer.made) touch(buffer.writes, result, stored_bytes(result));
  }
  double sum = 0;
  for (const auto& [address, buffer] : returned.buffers_) sum += touched(buffer.writes, buffer.size);
  return sum;
}

}  // namespace opbench::cost
