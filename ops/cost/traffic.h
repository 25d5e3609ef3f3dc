#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

namespace opbench::cost {

/// The bytes that a pass must move. What it makes and uses up within itself could stay in registers, and so
/// a fused kernel and a chain of small ones are held to the same figure. Takes dense tensors only.
class Traffic {
 public:
  /// The pass took memory for `tensor`, and has not yet filled it.
  void allocated(const at::Tensor& tensor);
  /// Of all of `tensor`, unless `bytes` is given. False if only something unseen can have filled it.
  bool read(const at::Tensor& tensor, std::optional<double> bytes);
  void written(const at::Tensor& tensor, std::optional<double> bytes = {});
  /// The pass was given `tensor`, unless it made it.
  void viewed(const at::Tensor& tensor);
  /// Whether the pass was given `tensor` or was seen to make it.
  bool knows(const at::Tensor& tensor) const;

  /// Whether the pass read or wrote any of an operand, or it has nothing to read.
  bool uses(const at::Tensor& operand) const;
  /// Whether all that the pass read and did not make is among `operands`, or is a scalar.
  bool read_only_from(const std::vector<at::Tensor>& operands) const;
  double bytes_read() const;
  double bytes_in_place() const;
  /// Nothing if one of `results` was filled unseen.
  std::optional<double> bytes_written(const std::vector<at::Tensor>& results) const;

 private:
  /// The bytes touched, by the offset of each view.
  using Views = std::map<std::int64_t, double>;
  struct Buffer {
    bool made = false, filled = true;
    double size = 0;
    Views reads, writes;
  };

  Buffer& buffer_of(const at::Tensor& tensor);

  std::unordered_map<const void*, Buffer> buffers_;
  double freed_reads_ = 0;
};

}  // namespace opbench::cost
