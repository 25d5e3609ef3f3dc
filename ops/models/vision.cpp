// AlexNet and ResNet-50, laid out as torchvision's are.

#include <ATen/ops/adaptive_avg_pool2d.h>
#include <ATen/ops/max_pool2d.h>

#include "ops/models/layers.h"
#include "ops/models/models.h"

namespace opbench::ops::models {
namespace {

at::Tensor relu_in_place(const at::Tensor& x) { return x.relu_(); }

Layer max_pool(std::int64_t padding) {
  return [=](const at::Tensor& x) { return at::max_pool2d(x, {3, 3}, {2, 2}, {padding, padding}); };
}

Layer pool_and_flatten(std::int64_t size) {
  return [=](const at::Tensor& x) { return at::adaptive_avg_pool2d(x, {size, size}).flatten(1); };
}

void alex_net(const Setup& setup, Workload& workload) {
  Layers make(setup, workload);
  call_layer(workload, sequence({
                           make.convolution(3, 64, 11, 4, 2, true),
                           relu_in_place,
                           max_pool(0),
                           make.convolution(64, 192, 5, 1, 2, true),
                           relu_in_place,
                           max_pool(0),
                           make.convolution(192, 384, 3, 1, 1, true),
                           relu_in_place,
                           make.convolution(384, 256, 3, 1, 1, true),
                           relu_in_place,
                           make.convolution(256, 256, 3, 1, 1, true),
                           relu_in_place,
                           max_pool(0),
                           pool_and_flatten(6),
                           make.dropout(setup.build["dropout"].toDouble()),
                           make.linear(256 * 6 * 6, 4096),
                           relu_in_place,
                           make.dropout(setup.build["dropout"].toDouble()),
                           make.linear(4096, 4096),
                           relu_in_place,
                           make.linear(4096, setup.build["num_classes"].toInt()),
                       }));
  make.describe("AlexNet");
}

Layer normed_convolution(Layers& make, std::int64_t in, std::int64_t out, std::int64_t kernel,
                         std::int64_t stride) {
  return sequence({make.convolution(in, out, kernel, stride, kernel / 2, false), make.batch_norm(out)});
}

Layer bottleneck(Layers& make, std::int64_t in, std::int64_t width, std::int64_t stride) {
  const auto out = 4 * width;
  const auto body = sequence({normed_convolution(make, in, width, 1, 1), relu_in_place,
                              normed_convolution(make, width, width, 3, stride), relu_in_place,
                              normed_convolution(make, width, out, 1, 1)});
  const auto shortcut = in == out ? sequence({}) : normed_convolution(make, in, out, 1, stride);
  return [=](const at::Tensor& x) { return body(x).add_(shortcut(x)).relu_(); };
}

void resnet50(const Setup& setup, Workload& workload) {
  Layers make(setup, workload);
  std::vector<Layer> layers = {normed_convolution(make, 3, 64, 7, 2), relu_in_place, max_pool(1)};
  std::int64_t channels = 64, width = 64;
  for (const int blocks : {3, 4, 6, 3}) {
    for (int block = 0; block < blocks; ++block) {
      layers.push_back(bottleneck(make, channels, width, block == 0 && width > 64 ? 2 : 1));
      channels = 4 * width;
    }
    width *= 2;
  }
  layers.push_back(pool_and_flatten(1));
  layers.push_back(make.linear(channels, setup.build["num_classes"].toInt()));
  call_layer(workload, sequence(std::move(layers)));
  make.describe("ResNet-50");
}

}  // namespace

std::vector<Operator> vision_models() {
  const auto* example = R"({"axes": {"B": [1, 8]}, "build": [{"kwargs": {"training": true}}],
      "input": [{"args": [{"type": "tensor", "dtype": "float32", "shape": ["$B", 3, 224, 224]}]}]})";
  return {{"pytorch.model.alex_net", "int num_classes=1000, float dropout=0.5, " + module_options, "Tensor x",
           alex_net, nullptr, example},
          {"pytorch.model.resnet", "int num_classes=1000, " + module_options, "Tensor x", resnet50, nullptr,
           example}};
}

}  // namespace opbench::ops::models
