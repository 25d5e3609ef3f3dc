#pragma once

#include <functional>
#include <string>
#include <vector>

#include "opbench/operator.h"

namespace opbench::ops::models {

using Layer = std::function<at::Tensor(const at::Tensor&)>;

/// The build parameters that every module ends with.
inline const std::string module_options = "*, ScalarType? dtype=None, bool training=True";

struct Affine {
  at::Tensor weight, bias;  ///< The bias may be undefined.
};

/// Makes the layers of one model, and adds their weights to its workload in the order of a state_dict.
class Layers {
 public:
  Layers(const Setup& setup, Workload& workload);

  bool training() const { return training_; }
  /// In eval mode with autograd off, PyTorch's transformer modules switch to fused operators.
  bool inference() const { return !training_ && setup_.no_grad; }

  at::Tensor parameter(c10::IntArrayRef shape, double low, double high);
  Affine linear_weights(std::int64_t in, std::int64_t out, bool bias = true);
  Affine norm_weights(std::int64_t size, bool bias = true);

  Layer linear(std::int64_t in, std::int64_t out);
  Layer convolution(std::int64_t in, std::int64_t out, std::int64_t kernel, std::int64_t stride,
                    std::int64_t padding, bool bias);
  Layer batch_norm(std::int64_t channels);
  Layer dropout(double share);

  /// The workload's implementation: `name`, its mode and its number of parameters.
  void describe(const std::string& name) const;

 private:
  at::Tensor buffer(std::int64_t size, double value);

  const Setup& setup_;
  Workload& workload_;
  c10::ScalarType dtype_;
  bool training_;
  c10::MemoryFormat image_format_;
  std::int64_t parameter_count_ = 0;
};

Layer sequence(std::vector<Layer> layers);

/// Makes the workload call `layer` on its first argument.
void call_layer(Workload& workload, Layer layer);

}  // namespace opbench::ops::models
