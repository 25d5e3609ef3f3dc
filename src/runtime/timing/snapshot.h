#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

namespace opbench::timing {

/// The values and shapes of tensors that calls overwrite. Destruction restores them too.
class Snapshot {
 public:
  explicit Snapshot(const std::vector<at::Tensor>& tensors);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  void restore() const;
  /// Lets go of the tensors that nothing has written to, and gives the others. It compares their bits as well
  /// as their versions, since a Triton or CUDA kernel writes unknown to PyTorch.
  std::vector<at::Tensor> keep_changed();
  /// Whether a call has changed a tensor's shape or strides, as t_ does.
  bool reshaped() const;
  /// Elements that are now inf, NaN, denormal or zero: where repeating a call leads, and often at another
  /// speed.
  std::int64_t degenerate_values() const;
  /// What the copies take on a GPU.
  std::int64_t device_bytes() const;

 private:
  struct Entry {
    at::Tensor tensor;
    at::Tensor alias;  ///< Shares its memory, and keeps its first shape.
    at::Tensor values;
    std::int64_t version = 0;
  };
  std::vector<Entry> entries_;
};

}  // namespace opbench::timing
