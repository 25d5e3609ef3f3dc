// The modules of torch.nn that make one call, but for the losses. Weights start as PyTorch starts them.

#include <cmath>

#include "ops/torch_names/steps.h"
#include "ops/torch_names/wrapper.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::ops::python {
namespace {

using Shape = std::vector<std::int64_t>;

spec::Fill by_fan_in(std::int64_t fan_in) {
  const double bound = fan_in > 0 ? 1 / std::sqrt(static_cast<double>(fan_in)) : 0;
  return spec::fill::Uniform{-bound, bound};
}

/// Replaces the flag "bias" with the tensor.
void add_bias(Draft& d, std::int64_t size, std::int64_t fan_in) {
  d.set("bias", d.flag("bias") ? d.weight({size}, by_fan_in(fan_in)) : spec::Argument{});
}

void pass_mode(Draft& d) { d.set("training", {d.training}); }

void linear(Draft& d) {
  const auto in = d.integer("in_features"), out = d.integer("out_features");
  d.set("weight", d.weight({out, in}, by_fan_in(in)));
  add_bias(d, out, in);
  d.drop({"in_features", "out_features"});
}

void bilinear(Draft& d) {
  const auto in = d.integer("in1_features"), out = d.integer("out_features");
  d.set("weight", d.weight({out, in, d.integer("in2_features")}, by_fan_in(in)));
  add_bias(d, out, in);
  d.drop({"in1_features", "in2_features", "out_features"});
}

/// Only padding with zeros is part of a convolution. Any other is a call of its own.
void pad_first(Draft& d, const Shape& kernel) {
  const auto dims = kernel.size();
  const bool named = as<std::string>(d.at("padding")) != nullptr;
  const bool same = named && choice(d, "padding", {"valid", "same"}) == 1;
  const auto padding = named ? Shape(dims, 0) : per_dimension(d, "padding", dims);
  const auto dilation = per_dimension(d, "dilation", dims);
  Shape sides;
  for (auto dim = dims; dim-- > 0;) {
    const auto total = same ? dilation[dim] * (kernel[dim] - 1) : 2 * padding[dim];
    sides.insert(sides.end(), {total / 2, total - total / 2});
  }
  d.set("padding", list_of(sides));
  d.target = functional + "conv.padded";
}

void convolution(Draft& d) {
  const auto in = d.integer("in_channels"), out = d.integer("out_channels"), groups = d.integer("groups");
  if (groups < 1 || in % groups != 0 || out % groups != 0) {
    throw InputError("\"groups\" must divide both \"in_channels\" and \"out_channels\".");
  }
  auto shape = d.find("output_padding") != nullptr ? Shape{in, out / groups} : Shape{out, in / groups};
  auto fan_in = shape[1];
  for (const auto size : per_dimension(d, "kernel_size", spatial_dims(d))) {
    shape.push_back(size);
    fan_in *= size;
  }
  d.set("weight", d.weight(shape, by_fan_in(fan_in)));
  // A channels-last model holds its weights that way too. Otherwise every call would convert them.
  if (shape.size() == d.tensor("input").shape.size())
    d.tensor("weight").memory_format = d.tensor("input").memory_format;
  add_bias(d, out, fan_in);
  d.drop({"in_channels", "out_channels", "kernel_size"});
  if (choice(d, "padding_mode", {"zeros", "reflect", "replicate", "circular"}) == 0)
    return d.drop({"padding_mode"});
  if (d.find("output_padding") != nullptr) throw InputError("a transposed convolution pads only with zeros.");
  pad_first(d, {shape.begin() + 2, shape.end()});
}

void add_affine(Draft& d, std::string_view flag, const Shape& shape) {
  const bool affine = d.flag(flag);
  d.set("weight", affine ? d.weight(shape, spec::fill::Constant{1.0}) : spec::Argument{});
  if (d.find("bias") != nullptr) {
    d.set("bias", affine && d.flag("bias") ? d.weight(shape, spec::fill::Constant{0.0}) : spec::Argument{});
  }
  d.drop({flag});
}

void tracked_norm(Draft& d) {
  const Shape shape = {d.integer("num_features")};
  const bool tracks = d.flag("track_running_stats");
  add_affine(d, "affine", shape);
  d.set("running_mean", tracks ? d.buffer(shape, 0) : spec::Argument{});
  d.set("running_var", tracks ? d.buffer(shape, 1) : spec::Argument{});
  d.set(d.target.ends_with("batch_norm") ? "training" : "use_input_stats", {d.training || !tracks});
  if (!d.given("momentum")) d.set("momentum", {1.0});
  d.drop({"num_features", "track_running_stats"});
}

template <std::size_t dims>
void instance_norm(Draft& d) {
  auto& input = d.tensor("input");
  if (input.shape.size() == dims + 1) {
    input.shape.insert(input.shape.begin(), 1);
    if (input.stride) input.stride->insert(input.stride->begin(), 1);
  }
  tracked_norm(d);
}

void layer_norm(Draft& d) {
  const auto shape = d.integers("normalized_shape", 1);
  d.set("normalized_shape", list_of(shape));
  add_affine(d, "elementwise_affine", shape);
}

void group_norm(Draft& d) {
  add_affine(d, "affine", {d.integer("num_channels")});
  d.drop({"num_channels"});
}

void table_of_embeddings(Draft& d) {
  d.set("weight", d.weight({d.integer("num_embeddings"), d.integer("embedding_dim")}, spec::fill::Normal{}));
  d.drop({"num_embeddings", "embedding_dim"});
}

void prelu(Draft& d) {
  d.set("weight", d.weight({d.integer("num_parameters")}, spec::fill::Constant{d.real("init")}));
  d.drop({"num_parameters", "init"});
}

void relu6(Draft& d) {
  d.set("min_val", {0.0});
  d.set("max_val", {6.0});
}

/// The target holds the mode and the number of dimensions until here, as in "reflect2d".
void padding(Draft& d) {
  d.set("pad", list_of(per_dimension(d, "padding", 2 * spatial_dims(d))));
  d.drop({"padding"});
  d.set("mode", {d.target.substr(0, d.target.size() - 2)});
  d.target = "aten::pad";
}

void add_layers(std::vector<Wrapper>& table) {
  const auto add = [&](const std::string& name, const std::string& build, const std::string& target,
                       void (*rewrite)(Draft&) = nullptr, const std::string& input = "input") {
    table.push_back({"torch.nn." + name, input, functional + target, rewrite, build});
  };
  add("Linear", "in_features, out_features, bias=True", "linear", linear);
  add("Bilinear", "in1_features, in2_features, out_features, bias=True", "bilinear", bilinear,
      "input1, input2");
  const std::string channels = "in_channels, out_channels, kernel_size, stride=1, padding=0, ";
  for (const std::string n : {"1d", "2d", "3d"}) {
    add("Conv" + n, channels + "dilation=1, groups=1, bias=True, padding_mode='zeros'", "conv" + n,
        convolution);
    add("ConvTranspose" + n,
        channels + "output_padding=0, groups=1, bias=True, dilation=1, padding_mode='zeros'",
        "conv_transpose" + n, convolution);
    add("BatchNorm" + n,
        "num_features, eps=1e-5, momentum=0.1, affine=True, track_running_stats=True, *, bias=True",
        "batch_norm", tracked_norm);
    add("InstanceNorm" + n,
        "num_features, eps=1e-5, momentum=0.1, affine=False, track_running_stats=False, *, bias=True",
        "instance_norm",
        n == "1d"   ? instance_norm<1>
        : n == "2d" ? instance_norm<2>
                    : instance_norm<3>);
    add("MaxPool" + n,
        "kernel_size, stride=None, padding=0, dilation=1, return_indices=False, ceil_mode=False",
        "max_pool" + n);
    add("AvgPool" + n,
        std::string("kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True") +
            (n == "1d" ? "" : ", divisor_override=None"),
        "avg_pool" + n);
    add("AdaptiveAvgPool" + n, "output_size", "adaptive_avg_pool" + n);
    add("AdaptiveMaxPool" + n, "output_size, return_indices=False", "adaptive_max_pool" + n);
    add("Dropout" + n, "p=0.5, inplace=False", "dropout" + n, pass_mode);
    add("LPPool" + n, "norm_type, kernel_size, stride=None, ceil_mode=False", "lp_pool" + n);
    if (n != "1d") {
      add("MaxUnpool" + n, "kernel_size, stride=None, padding=0", "max_unpool" + n, nullptr,
          "input, indices, output_size=None");
    }
    table.push_back({"torch.nn.ZeroPad" + n, "input", "constant" + n, padding, "padding"});
    table.push_back({"torch.nn.ConstantPad" + n, "input", "constant" + n, padding, "padding, value"});
    table.push_back({"torch.nn.ReflectionPad" + n, "input", "reflect" + n, padding, "padding"});
    table.push_back({"torch.nn.ReplicationPad" + n, "input", "replicate" + n, padding, "padding"});
    table.push_back({"torch.nn.CircularPad" + n, "input", "circular" + n, padding, "padding"});
  }
  add("LayerNorm", "normalized_shape, eps=1e-5, elementwise_affine=True, bias=True", "layer_norm",
      layer_norm);
  add("RMSNorm", "normalized_shape, eps=None, elementwise_affine=True", "rms_norm", layer_norm);
  add("GroupNorm", "num_groups, num_channels, eps=1e-5, affine=True, *, bias=True", "group_norm", group_norm);
  add("LocalResponseNorm", "size, alpha=1e-4, beta=0.75, k=1.0", "local_response_norm");
  add("Embedding",
      "num_embeddings, embedding_dim, padding_idx=None, max_norm=None, norm_type=2.0, "
      "scale_grad_by_freq=False, sparse=False",
      "embedding", table_of_embeddings);
  add("EmbeddingBag",
      "num_embeddings, embedding_dim, max_norm=None, norm_type=2.0, scale_grad_by_freq=False, mode='mean', "
      "sparse=False, *, include_last_offset=False, padding_idx=None",
      "embedding_bag", table_of_embeddings, "input, offsets=None, per_sample_weights=None");
  add("Dropout", "p=0.5, inplace=False", "dropout", pass_mode);
  add("AlphaDropout", "p=0.5, inplace=False", "alpha_dropout", pass_mode);
  add("FeatureAlphaDropout", "p=0.5, inplace=False", "feature_alpha_dropout", pass_mode);
  add("Upsample",
      "size=None, scale_factor=None, mode='nearest', align_corners=None, recompute_scale_factor=None",
      "interpolate");
  add("PixelShuffle", "upscale_factor", "pixel_shuffle");
  add("PixelUnshuffle", "downscale_factor", "pixel_unshuffle");
  add("ChannelShuffle", "groups", "channel_shuffle");
  add("Unfold", "kernel_size, dilation=1, padding=0, stride=1", "unfold");
  add("Fold", "output_size, kernel_size, dilation=1, padding=0, stride=1", "fold");
  add("CosineSimilarity", "dim=1, eps=1e-8", "cosine_similarity", nullptr, "x1, x2");
  add("PairwiseDistance", "p=2.0, eps=1e-6, keepdim=False", "pairwise_distance", nullptr, "x1, x2");
  table.push_back({"torch.nn.Flatten", "input", "aten::flatten", nullptr, "start_dim=1, end_dim=-1"});
}

void add_activations(std::vector<Wrapper>& table) {
  const auto add = [&](const std::string& name, const std::string& build, const std::string& target,
                       void (*rewrite)(Draft&) = nullptr) {
    table.push_back({"torch.nn." + name, "input", functional + target, rewrite, build});
  };
  for (const auto* name : {"ReLU", "SELU", "SiLU", "Mish", "Hardswish", "Hardsigmoid"}) {
    add(name, "inplace=False", text::lower(name));
  }
  for (const auto* name : {"Sigmoid", "Tanh", "LogSigmoid", "Softsign", "Tanhshrink"})
    add(name, "", text::lower(name));
  add("ReLU6", "inplace=False", "hardtanh", relu6);
  add("ELU", "alpha=1.0, inplace=False", "elu");
  add("CELU", "alpha=1.0, inplace=False", "celu");
  add("GELU", "approximate='none'", "gelu");
  add("GLU", "dim=-1", "glu");
  add("LeakyReLU", "negative_slope=0.01, inplace=False", "leaky_relu");
  add("PReLU", "num_parameters=1, init=0.25", "prelu", prelu);
  add("RReLU", "lower=0.125, upper=0.3333333333333333, inplace=False", "rrelu", pass_mode);
  add("Hardtanh", "min_val=-1.0, max_val=1.0, inplace=False", "hardtanh");
  add("Hardshrink", "lambd=0.5", "hardshrink");
  add("Softshrink", "lambd=0.5", "softshrink");
  add("Softplus", "beta=1.0, threshold=20.0", "softplus");
  add("Threshold", "threshold, value, inplace=False", "threshold");
  add("Softmax", "dim=None", "softmax");
  add("Softmin", "dim=None", "softmin");
  add("LogSoftmax", "dim=None", "log_softmax");
}

}  // namespace

std::vector<Wrapper> module_wrappers() {
  std::vector<Wrapper> table;
  add_layers(table);
  add_activations(table);
  return table;
}

}  // namespace opbench::ops::python
