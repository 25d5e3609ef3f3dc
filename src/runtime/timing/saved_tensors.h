#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

namespace opbench::timing {

/// Finds what autograd saves during a forward pass, which it has no interface for: the memory that any
/// operator returned in that pass, and that is still alive.
class SavedTensors {
 public:
  /// Forgets the last pass, and watches this one.
  void watch(const std::function<void()>& forward);
  /// Each as a tensor of bytes.
  std::vector<at::Tensor> alive() const;

 private:
  std::vector<c10::weak_intrusive_ptr<c10::StorageImpl>> made_;
};

}  // namespace opbench::timing
