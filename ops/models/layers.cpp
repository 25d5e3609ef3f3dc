#include "ops/models/layers.h"

#include <ATen/ops/batch_norm.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "text/strings.h"

namespace opbench::ops::models {

Layers::Layers(const Setup& setup, Workload& workload)
    : setup_(setup),
      workload_(workload),
      dtype_(setup.build["dtype"].toScalarType()),
      training_(setup.build["training"].toBool()),
      image_format_(setup.input.values[0].toTensor().suggest_memory_format()) {}

at::Tensor Layers::parameter(c10::IntArrayRef shape, double low, double high) {
  auto tensor = setup_.uniform(shape, dtype_, low, high);
  if (shape.size() == 4) tensor = tensor.contiguous(image_format_);
  parameter_count_ += tensor.numel();
  return workload_.state.emplace_back(tensor.requires_grad_());
}

at::Tensor Layers::buffer(std::int64_t size, double value) {
  return workload_.state.emplace_back(setup_.uniform({size}, dtype_, value, value));
}

Affine Layers::linear_weights(std::int64_t in, std::int64_t out, bool bias) {
  const double bound = 1 / std::sqrt(static_cast<double>(in));
  return {parameter({out, in}, -bound, bound), bias ? parameter({out}, -bound, bound) : at::Tensor()};
}

Affine Layers::norm_weights(std::int64_t size, bool bias) {
  return {parameter({size}, 1, 1), bias ? parameter({size}, 0, 0) : at::Tensor()};
}

Layer Layers::linear(std::int64_t in, std::int64_t out) {
  return [affine = linear_weights(in, out)](const at::Tensor& x) {
    return at::linear(x, affine.weight, affine.bias);
  };
}

Layer Layers::convolution(std::int64_t in, std::int64_t out, std::int64_t kernel, std::int64_t stride,
                          std::int64_t padding, bool bias) {
  const double bound = 1 / std::sqrt(static_cast<double>(in * kernel * kernel));
  const Affine affine{parameter({out, in, kernel, kernel}, -bound, bound),
                      bias ? parameter({out}, -bound, bound) : at::Tensor()};
  return [=](const at::Tensor& x) {
    return at::conv2d(x, affine.weight, affine.bias, {stride, stride}, {padding, padding});
  };
}

Layer Layers::batch_norm(std::int64_t channels) {
  const auto affine = norm_weights(channels);
  const auto mean = buffer(channels, 0);
  const auto variance = buffer(channels, 1);
  const auto count = at::zeros({}, mean.options().dtype(c10::kLong));
  return [=, training = training_](const at::Tensor& x) {
    if (training) count.add_(1);
    return at::batch_norm(x, affine.weight, affine.bias, mean, variance, training, 0.1, 1e-5,
                          /*cudnn_enabled=*/true);
  };
}

Layer Layers::dropout(double share) {
  workload_.random |= training_ && share > 0;
  return [share, training = training_](const at::Tensor& x) { return at::dropout(x, share, training); };
}

void Layers::describe(const std::string& name) const {
  workload_.implementation =
      text::concat(name, ", ", training_ ? "training" : "eval", " mode, ", parameter_count_, " parameters");
}

Layer sequence(std::vector<Layer> layers) {
  return [layers = std::move(layers)](const at::Tensor& input) {
    auto x = input;
    for (const auto& layer : layers) x = layer(x);
    return x;
  };
}

void call_layer(Workload& workload, Layer layer) {
  workload.call = [layer = std::move(layer)](Stack& stack) {
    stack[0] = layer(stack[0].toTensor());
    stack.resize(1);
  };
}

}  // namespace opbench::ops::models
