#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "protocol/settings.h"
#include "spec/case/argument.h"

namespace opbench::inputs {

class Draws;

/// Whether it is a floating tensor with no fill, and no scalar.
bool takes_distribution(const spec::Tensor& tensor);

/// Makes the tensors of one case. A tensor's values depend on the seed, on how many were made before it and
/// on its own shape and fill. Its layout and device do not change them, and its dtype only rounds them.
struct TensorMaker {
  c10::Device device = c10::kCPU;
  std::uint64_t seed = 0;
  bool widen = false;     ///< Gives the same values in float64 or complex128.
  std::string directory;  ///< Where a .npy file's relative path starts.
  protocol::Distribution distribution = protocol::Distribution::unit;
  std::shared_ptr<Draws> draws;  ///< If set, it is given each tensor that can have new values.
  std::uint64_t made = 0;

  /// Throws if these cannot all fit in memory, so that none is filled in vain.
  void check_room(const std::vector<const spec::Tensor*>& tensors) const;

  /// A leaf that requires a gradient only if `tensor` says so. Throws if it cannot fit in memory.
  at::Tensor operator()(const spec::Tensor& tensor);
};

}  // namespace opbench::inputs
