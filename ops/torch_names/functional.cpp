// torch.nn.functional, but for its losses and the functions that make several calls (ops/models).

#include <cmath>

#include "ops/torch_names/arguments.h"
#include "ops/torch_names/wrapper.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::ops::python {
namespace {

void inplace(PythonCall& call) {
  if (call.flag("inplace")) call.target += '_';
  call.drop({"inplace"});
}

void dropout(PythonCall& call) {
  call.rename("training", "train");
  inplace(call);
}

template <std::size_t dims>
void channel_dropout(PythonCall& call) {
  if (dims != 2 && call.tensor("input").shape.size() != dims + 2)
    call.side_calls.push_back(add_batch_dimension(call.flag("inplace")));
  dropout(call);
}

void softmax(PythonCall& call) {
  const auto rank = call.tensor("input").shape.size();
  if (!call.given("dim")) call.set("dim", {std::int64_t{rank <= 1 || rank == 3 ? 0 : 1}});
  call.drop({"_stacklevel"});
}

void max_pool(PythonCall& call) {
  if (call.flag("return_indices")) call.target += "_with_indices";
  call.drop({"return_indices"});
}

void adaptive_pool(PythonCall& call) {
  if (auto* sizes = as<spec::List>(call.at("output_size"))) {
    const auto kept = last_sizes(call, "input", sizes->items.size());
    for (std::size_t i = 0; i < kept.size(); ++i) {
      if (is_none(sizes->items[i])) sizes->items[i] = {kept[i]};
    }
  }
  call.drop({"return_indices"});
}

void max_unpool(PythonCall& call) {
  const auto dims = spatial_dims(call);
  const auto kernel = per_dimension(call, "kernel_size", dims);
  const auto stride = call.given("stride") ? per_dimension(call, "stride", dims) : kernel;
  const auto padding = per_dimension(call, "padding", dims);
  auto sizes = last_sizes(call, "input", dims);
  for (std::size_t i = 0; i < dims; ++i) sizes[i] = (sizes[i] - 1) * stride[i] + kernel[i] - 2 * padding[i];
  if (call.given("output_size")) sizes = call.integers("output_size", dims);
  if (sizes.size() == dims + 2) sizes.erase(sizes.begin(), sizes.begin() + 2);
  call.set("output_size", list_of(sizes));
  call.set("stride", list_of(stride));
  call.drop({"kernel_size"});
  if (dims == 2) call.drop({"stride", "padding"});
}

void with_cudnn(PythonCall& call) { call.set("cudnn_enabled", {true}); }

void embedding(PythonCall& call) {
  if (call.given("max_norm")) unsupported("max_norm", "aten::embedding_renorm_ by itself");
  call.drop({"max_norm", "norm_type"});
  call.rename("input", "indices");
  if (!call.given("padding_idx")) return call.drop({"padding_idx"});
  const auto index = call.integer("padding_idx");
  if (index < 0) call.set("padding_idx", {index + last_sizes(call, "weight", 2)[0]});
}

void embedding_bag(PythonCall& call) {
  number_choice(call, "mode", {"sum", "mean", "max"});
  embedding(call);
  const auto shape = call.tensor("indices").shape;
  if (shape.size() != 2) return;
  // Each row of a matrix is one bag.
  if (call.given("offsets"))
    throw InputError("\"offsets\" must be None where the input is a matrix of bags.");
  call.side_calls.push_back(rows_as_bags());
  call.set("offsets", {spec::Tensor{.dtype = call.tensor("indices").dtype, .shape = {shape[0]}}});
  call.set("include_last_offset", {false});
}

/// One value for all spatial dimensions, as a list.
void repeat_for(PythonCall& call, std::string_view name, std::size_t dims) {
  if (call.given(name) && as<spec::List>(call.at(name)) == nullptr) {
    call.set(name, {spec::List{std::vector<spec::Argument>(dims, call.at(name))}});
  }
}

void recompute_size(PythonCall& call, std::size_t dims) {
  auto sizes = last_sizes(call, "input", dims);
  const auto& factors = as<spec::List>(call.at("scale_factor"))->items;
  for (std::size_t i = 0; i < std::min(dims, factors.size()); ++i) {
    const double factor = NamedValues{{{"scale_factor", factors[i]}}}.real("scale_factor");
    sizes[i] = static_cast<std::int64_t>(std::floor(static_cast<double>(sizes[i]) * factor));
  }
  call.set("size", list_of(sizes));
  call.set("scale_factor", {});
}

void interpolate(PythonCall& call) {
  choice(call, "mode", {"nearest", "nearest-exact", "area", "linear", "bilinear", "bicubic", "trilinear"});
  const auto mode = call.text("mode");
  const auto rank = call.tensor("input").shape.size();
  if (rank < 3 || rank > 5) throw InputError("its input must have 3, 4 or 5 dimensions.");
  if (call.given("size") == call.given("scale_factor"))
    throw InputError("give either \"size\" or \"scale_factor\".");
  const auto dims = rank - 2;
  repeat_for(call, "size", dims);
  repeat_for(call, "scale_factor", dims);
  const bool recompute = call.given("recompute_scale_factor") && call.flag("recompute_scale_factor");
  if (call.given("scale_factor") && (recompute || mode == "area")) recompute_size(call, dims);

  const bool smooth = mode.ends_with("linear") || mode == "bicubic";
  if (!smooth && call.given("align_corners"))
    throw InputError("mode " + mode + " takes no \"align_corners\".");
  if (!call.given("align_corners")) call.set("align_corners", {false});
  if (!smooth) call.drop({"align_corners"});
  if (call.flag("antialias") && !mode.starts_with("bi"))
    throw InputError("\"antialias\" needs mode bilinear or bicubic.");
  const auto suffix = std::to_string(dims) + "d";
  if (mode == "area") {
    call.target = "aten::adaptive_avg_pool" + suffix;
    call.drop({"scale_factor"});
  } else if (mode == "nearest-exact") {
    call.target = "aten::_upsample_nearest_exact" + suffix + ".vec";
  } else {
    call.target = call.flag("antialias") ? "aten::_upsample_" + mode + suffix + "_aa.vec"
                                         : "aten::upsample_" + mode + suffix + ".vec";
  }
  if (smooth && dims != (mode == "linear" ? 1U : mode == "trilinear" ? 3U : 2U)) {
    throw InputError(text::concat("mode ", mode, " does not fit an input of ", rank, " dimensions."));
  }
  call.rename("size", "output_size");
  call.rename("scale_factor", "scale_factors");
  call.drop({"mode", "recompute_scale_factor", "antialias"});
}

void corners(PythonCall& call) {
  if (!call.given("align_corners")) call.set("align_corners", {false});
}

void grid_sample(PythonCall& call) {
  number_choice(call, "mode", {"bilinear", "nearest", "bicubic"});
  number_choice(call, "padding_mode", {"zeros", "border", "reflection"});
  call.rename("mode", "interpolation_mode");
  corners(call);
}

}  // namespace

std::vector<Wrapper> functional_wrappers() {
  std::vector<Wrapper> table;
  const auto add = [&](const std::string& name, const std::string& parameters, void (*rewrite)(PythonCall&),
                       const std::string& target = "") {
    table.push_back({functional + name, parameters, "aten::" + (target.empty() ? name : target), rewrite});
  };
  for (const auto* name : {"relu", "relu6", "selu", "silu", "mish", "hardswish", "hardsigmoid"}) {
    add(name, "input, inplace=False", inplace);
  }
  add("elu", "input, alpha=1.0, inplace=False", inplace);
  add("celu", "input, alpha=1.0, inplace=False", inplace);
  add("leaky_relu", "input, negative_slope=0.01, inplace=False", inplace);
  add("hardtanh", "input, min_val=-1.0, max_val=1.0, inplace=False", inplace);
  add("threshold", "input, threshold, value, inplace=False", inplace);
  add("rrelu", "input, lower=0.125, upper=0.3333333333333333, training=False, inplace=False", inplace);
  add("softmax", "input, dim=None, _stacklevel=3, dtype=None", softmax);
  add("log_softmax", "input, dim=None, _stacklevel=3, dtype=None", softmax);

  const std::string drops = "input, p=0.5, training=True, inplace=False";
  add("dropout", drops, dropout);
  add("dropout1d", drops, channel_dropout<1>, "feature_dropout");
  add("dropout2d", drops, channel_dropout<2>, "feature_dropout");
  add("dropout3d", drops, channel_dropout<3>, "feature_dropout");
  add("alpha_dropout", "input, p=0.5, training=False, inplace=False", dropout);
  add("feature_alpha_dropout", "input, p=0.5, training=False, inplace=False", dropout);

  for (const std::string n : {"1d", "2d", "3d"}) {
    add("max_pool" + n,
        "input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, return_indices=False",
        max_pool);
    add("adaptive_max_pool" + n, "input, output_size, return_indices=False", adaptive_pool);
    if (n == "1d") continue;
    add("adaptive_avg_pool" + n, "input, output_size", adaptive_pool);
    add("max_unpool" + n, "input, indices, kernel_size, stride=None, padding=0, output_size=None",
        max_unpool);
  }

  add("batch_norm",
      "input, running_mean, running_var, weight=None, bias=None, training=False, momentum=0.1, eps=1e-5",
      with_cudnn);
  add("instance_norm",
      "input, running_mean=None, running_var=None, weight=None, bias=None, use_input_stats=True, "
      "momentum=0.1, eps=1e-5",
      with_cudnn);
  add("embedding",
      "input, weight, padding_idx=None, max_norm=None, norm_type=2.0, scale_grad_by_freq=False, sparse=False",
      embedding);
  add("embedding_bag",
      "input, weight, offsets=None, max_norm=None, norm_type=2, scale_grad_by_freq=False, mode='mean', "
      "sparse=False, per_sample_weights=None, include_last_offset=False, padding_idx=None",
      embedding_bag);
  add("interpolate",
      "input, size=None, scale_factor=None, mode='nearest', align_corners=None, recompute_scale_factor=None, "
      "antialias=False",
      interpolate);
  add("grid_sample", "input, grid, mode='bilinear', padding_mode='zeros', align_corners=None", grid_sample,
      "grid_sampler");
  add("affine_grid", "theta, size, align_corners=None", corners, "affine_grid_generator");
  add("unfold", "input, kernel_size, dilation=1, padding=0, stride=1", nullptr, "im2col");
  add("fold", "input, output_size, kernel_size, dilation=1, padding=0, stride=1", nullptr, "col2im");
  return table;
}

}  // namespace opbench::ops::python
