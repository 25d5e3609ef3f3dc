#include "worker/check/glance.h"

#include <chrono>
#include <filesystem>
#include <thread>

#include "runtime/python/interpreter.h"
#include "worker/check/tensor_files.h"

namespace opbench::check {
namespace {

std::uint64_t quick_digest(const at::Tensor& tensor) {
  if (tensor.layout() != c10::kStrided || tensor.is_nested()) return 0;
  if (!tensor.is_cpu()) return digest(tensor, /*excerpt=*/0);
  const bool plain_memory = tensor.has_storage() && tensor.storage().data() != nullptr &&
                            !tensor.is_quantized() && tensor.is_non_overlapping_and_dense();
  if (!plain_memory) return 0;
  // From the end, which a thread is likely to reach last. An odd step meets every byte of an element.
  constexpr std::int64_t places = 128;
  const auto* bytes = static_cast<const volatile unsigned char*>(tensor.const_data_ptr());
  const auto size = static_cast<std::int64_t>(tensor.nbytes());
  std::uint64_t hash = 0;
  for (std::int64_t place = size - 1; place >= 0; place -= (size / places) | 1)
    hash = hash * 257 + bytes[place];
  return hash;
}

}  // namespace

Glance::Glance(std::vector<Named> results) : results_(std::move(results)) {
  seen_.reserve(results_.size());
  for (const Named& each : results_) seen_.push_back(quick_digest(each.tensor));
}

std::optional<std::string> Glance::changed() const {
  for (std::size_t i = 0; i < results_.size(); ++i) {
    if (quick_digest(results_[i].tensor) != seen_[i]) return results_[i].name;
  }
  return std::nullopt;
}

void let_threads_run() {
  std::error_code unknown;
  if (std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task", unknown)) == 1) return;
  const python::Unlocked unlocked;
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

}  // namespace opbench::check
