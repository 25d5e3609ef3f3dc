#include "runtime/device/cpu.h"

#include <ATen/Version.h>
#include <malloc.h>

#include "os/host.h"
#include "runtime/device/cache_lines.h"
#include "runtime/device/vector_units.h"

namespace opbench::device {
namespace {

/// False where the tensor's bytes cannot be found, as in oneDNN's opaque layout.
bool evict(const at::Tensor& tensor) {
  if (tensor.is_sparse()) return evict(tensor._indices()) && evict(tensor._values());
  if (tensor.layout() == c10::kSparseCsr)
    return evict(tensor.crow_indices()) && evict(tensor.col_indices()) && evict(tensor.values());
  if (!tensor.has_storage() || tensor.is_nested()) return false;
  if (tensor.numel() == 0 || !tensor.is_cpu() || !tensor.storage().data()) return true;
  std::int64_t span = 1;
  for (std::int64_t d = 0; d < tensor.dim(); ++d) span += (tensor.size(d) - 1) * tensor.stride(d);
  const std::size_t offset = tensor.storage_offset() * tensor.itemsize(), held = tensor.storage().nbytes();
  // Dtypes of less than a byte hold fewer bytes than their span.
  const std::size_t bytes = std::min(span * tensor.itemsize(), held - std::min(offset, held));
  evict_lines(static_cast<const char*>(tensor.storage().data()) + offset, bytes);
  return true;
}

}  // namespace

Milliseconds host_resolution() {
  static const Milliseconds shortest = [] {
    using std::chrono::steady_clock;
    auto least = steady_clock::duration::max();
    for (int trial = 0; trial < 20; ++trial) {
      const auto start = steady_clock::now();
      auto next = steady_clock::now();
      while (next == start) next = steady_clock::now();
      least = std::min(least, next - start);
    }
    return least;
  }();
  return shortest;
}

std::string Cpu::name() const { return os::cpu_model(); }

Json Cpu::facts() const {
  const auto instruction = eviction_instruction();
  return {{"vector_instructions", at::get_cpu_capability()},
          {"flush", instruction.empty() ? "buffer sweep" : instruction},
          {"clock_resolution_ms", host_resolution().count()}};
}

std::int64_t Cpu::cache_bytes() const {
  constexpr std::int64_t when_unknown = 64 << 20;
  static const auto caches = os::cache_bytes();
  return caches.empty() ? when_unknown : caches.rbegin()->second;
}

// Sweeping a buffer through the caches takes milliseconds, and evicts the operator's code too. Where the
// processor can evict single lines, only the operands are evicted, which takes microseconds, and leaves the
// state that a model's next layer finds: its code warm, and its data in memory.
void Cpu::flush(std::span<const at::Tensor> operands) {
  if (eviction_instruction().empty() || !std::ranges::all_of(operands, evict)) sweep_buffer();
}

void Cpu::sweep_buffer() {
  buffer_.resize(2 * cache_bytes() / sizeof(std::int64_t));
  // A memset this large would go round the caches.
  for (std::size_t i = 0; i < buffer_.size(); i += 4) {
    ++buffer_[i];
    if (i * sizeof buffer_[i] % bytes_between_exercises == 0) keep_vector_units_on(bytes_between_exercises);
  }
}

void Cpu::mark(std::size_t number) {
  if (number + 1 >= marks_.size()) marks_.resize(number + 2);
  marks_[number] = now();
}

void Cpu::occupy(Milliseconds time) {
  // Another clock than that of the samples, so that the self-test sets one against the other.
  const auto end = std::chrono::system_clock::now() + time;
  while (std::chrono::system_clock::now() < end) continue;
}

Graph Cpu::capture(const std::function<void()>&) {
  throw InputError("--cuda-graph needs a GPU: add -d cuda");
}

// Trimming gives back every hole in the heap, and faulting those in again would take a quarter of a tiny
// case's time. So it waits until there is much to give.
void Cpu::release_memory() {
  constexpr std::int64_t kept = 16 << 20;
  static std::int64_t after_last_trim = 0;  // The heap is the process's, not this device's.
  if (after_last_trim > 0 && os::resident_bytes() <= after_last_trim + kept) return;
  malloc_trim(kept);
  after_last_trim = os::resident_bytes();
}

}  // namespace opbench::device
