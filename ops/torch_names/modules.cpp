// The modules of torch.nn that make one call, but for the losses. Weights start as PyTorch starts them.

#include <cmath>

#include "ops/torch_names/arguments.h"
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
void add_bias(PythonCall& call, std::int64_t size, std::int64_t fan_in) {
  call.set("bias", call.flag("bias") ? call.weight({size}, by_fan_in(fan_in)) : spec::Argument{});
}

void give_mode(PythonCall& call) { call.set("training", {call.training}); }

void linear(PythonCall& call) {
  const auto in = call.integer("in_features"), out = call.integer("out_features");
  call.set("weight", call.weight({out, in}, by_fan_in(in)));
  add_bias(call, out, in);
  call.drop({"in_features", "out_features"});
}

void bilinear(PythonCall& call) {
  const auto in = call.integer("in1_features"), out = call.integer("out_features");
  call.set("weight", call.weight({out, in, call.integer("in2_features")}, by_fan_in(in)));
  add_bias(call, out, in);
  call.drop({"in1_features", "in2_features", "out_features"});
}

/// Only padding with zeros is part of a convolution. Any other is a call of its own.
void pad_first(PythonCall& call, const Shape& kernel) {
  const auto dims = kernel.size();
  const bool named = as<std::string>(call.at("padding")) != nullptr;
  const bool same = named && choice(call, "padding", {"valid", "same"}) == 1;
  const auto padding = named ? Shape(dims, 0) : per_dimension(call, "padding", dims);
  const auto dilation = per_dimension(call, "dilation", dims);
  Shape sides;
  for (auto dim = dims; dim-- > 0;) {
    const auto total = same ? dilation[dim] * (kernel[dim] - 1) : 2 * padding[dim];
    sides.insert(sides.end(), {total / 2, total - total / 2});
  }
  call.set("padding", list_of(sides));
  call.target = functional + "conv.padded";
}

void convolution(PythonCall& call) {
  const auto in = call.integer("in_channels"), out = call.integer("out_channels"),
             groups = call.integer("groups");
  if (groups < 1 || in % groups != 0 || out % groups != 0) {
    throw InputError("\"groups\" must divide both \"in_channels\" and \"out_channels\".");
  }
  auto shape = call.find("output_padding") != nullptr ? Shape{in, out / groups} : Shape{out, in / groups};
  auto fan_in = shape[1];
  for (const auto size : per_dimension(call, "kernel_size", spatial_dims(call))) {
    shape.push_back(size);
    fan_in *= size;
  }
  call.set("weight", call.weight(shape, by_fan_in(fan_in)));
  // A channels-last model holds its weights that way too. Otherwise every call would convert them.
  if (shape.size() == call.tensor("input").shape.size())
    call.tensor("weight").memory_format = call.tensor("input").memory_format;
  add_bias(call, out, fan_in);
  call.drop({"in_channels", "out_channels", "kernel_size"});
  if (choice(call, "padding_mode", {"zeros", "reflect", "replicate", "circular"}) == 0)
    return call.drop({"padding_mode"});
  if (call.find("output_padding") != nullptr)
    throw InputError("a transposed convolution pads only with zeros.");
  pad_first(call, {shape.begin() + 2, shape.end()});
}

void add_affine(PythonCall& call, std::string_view flag, const Shape& shape) {
  const bool affine = call.flag(flag);
  call.set("weight", affine ? call.weight(shape, spec::fill::Constant{1.0}) : spec::Argument{});
  if (call.find("bias") != nullptr) {
    call.set("bias",
             affine && call.flag("bias") ? call.weight(shape, spec::fill::Constant{0.0}) : spec::Argument{});
  }
  call.drop({flag});
}

void tracked_norm(PythonCall& call) {
  const Shape shape = {call.integer("num_features")};
  const bool tracks = call.flag("track_running_stats");
  add_affine(call, "affine", shape);
  call.set("running_mean", tracks ? call.buffer(shape, 0) : spec::Argument{});
  call.set("running_var", tracks ? call.buffer(shape, 1) : spec::Argument{});
  const bool by_batch = call.target.ends_with("batch_norm");
  call.set(by_batch ? "training" : "use_input_stats", {call.training || !tracks});
  if (by_batch && call.training && tracks) call.side_calls.push_back(count_batches(!call.given("momentum")));
  if (!call.given("momentum")) call.set("momentum", {0.0});
  call.drop({"num_features", "track_running_stats"});
}

template <std::size_t dims>
void instance_norm(PythonCall& call) {
  if (call.tensor("input").shape.size() == dims + 1) call.side_calls.push_back(add_batch_dimension(false));
  tracked_norm(call);
}

void layer_norm(PythonCall& call) {
  const auto shape = call.integers("normalized_shape", 1);
  call.set("normalized_shape", list_of(shape));
  add_affine(call, "elementwise_affine", shape);
}

void group_norm(PythonCall& call) {
  add_affine(call, "affine", {call.integer("num_channels")});
  call.drop({"num_channels"});
}

void table_of_embeddings(PythonCall& call) {
  call.set("weight", call.weight({call.integer("num_embeddings"), call.integer("embedding_dim")},
                                 spec::fill::Normal{}));
  call.drop({"num_embeddings", "embedding_dim"});
}

void prelu(PythonCall& call) {
  call.set("weight", call.weight({call.integer("num_parameters")}, spec::fill::Constant{call.real("init")}));
  call.drop({"num_parameters", "init"});
}

void relu6(PythonCall& call) {
  call.set("min_val", {0.0});
  call.set("max_val", {6.0});
}

/// The target holds the mode and the number of dimensions until here, as in "reflect2d".
void padding(PythonCall& call) {
  call.set("pad", list_of(per_dimension(call, "padding", 2 * spatial_dims(call))));
  call.drop({"padding"});
  call.set("mode", {call.target.substr(0, call.target.size() - 2)});
  call.target = "aten::pad";
}

void add_layers(std::vector<Wrapper>& table) {
  const auto add = [&](const std::string& name, const std::string& build, const std::string& target,
                       void (*rewrite)(PythonCall&) = nullptr, const std::string& input = "input") {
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
    add("Dropout" + n, "p=0.5, inplace=False", "dropout" + n, give_mode);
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
  add("Dropout", "p=0.5, inplace=False", "dropout", give_mode);
  add("AlphaDropout", "p=0.5, inplace=False", "alpha_dropout", give_mode);
  add("FeatureAlphaDropout", "p=0.5, inplace=False", "feature_alpha_dropout", give_mode);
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
                       void (*rewrite)(PythonCall&) = nullptr) {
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
  add("RReLU", "lower=0.125, upper=0.3333333333333333, inplace=False", "rrelu", give_mode);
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
