// torch.nn.functional, but for its losses and the functions that make several calls (ops/models).

#include <cmath>

#include "ops/torch_names/steps.h"
#include "ops/torch_names/wrapper.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::ops::python {
namespace {

void inplace(Draft& d) {
  if (d.flag("inplace")) d.target += '_';
  d.drop({"inplace"});
}

void dropout(Draft& d) {
  d.rename("training", "train");
  inplace(d);
}

template <std::size_t dims>
void channel_dropout(Draft& d) {
  auto& input = d.tensor("input");
  // Python gives an unbatched input a batch of one.
  if (dims != 2 && input.shape.size() != dims + 2) {
    input.shape.insert(input.shape.begin(), 1);
    if (input.stride) input.stride->insert(input.stride->begin(), 1);
  }
  dropout(d);
}

void softmax(Draft& d) {
  const auto rank = d.tensor("input").shape.size();
  if (!d.given("dim")) d.set("dim", {std::int64_t{rank <= 1 || rank == 3 ? 0 : 1}});
  d.drop({"_stacklevel"});
}

void max_pool(Draft& d) {
  if (d.flag("return_indices")) d.target += "_with_indices";
  d.drop({"return_indices"});
}

void adaptive_pool(Draft& d) {
  if (auto* sizes = as<spec::List>(d.at("output_size"))) {
    const auto kept = last_sizes(d, "input", sizes->items.size());
    for (std::size_t i = 0; i < kept.size(); ++i) {
      if (is_none(sizes->items[i])) sizes->items[i] = {kept[i]};
    }
  }
  d.drop({"return_indices"});
}

void max_unpool(Draft& d) {
  const auto dims = spatial_dims(d);
  const auto kernel = per_dimension(d, "kernel_size", dims);
  const auto stride = d.given("stride") ? per_dimension(d, "stride", dims) : kernel;
  const auto padding = per_dimension(d, "padding", dims);
  auto sizes = last_sizes(d, "input", dims);
  for (std::size_t i = 0; i < dims; ++i) sizes[i] = (sizes[i] - 1) * stride[i] + kernel[i] - 2 * padding[i];
  if (d.given("output_size")) sizes = d.integers("output_size", dims);
  if (sizes.size() == dims + 2) sizes.erase(sizes.begin(), sizes.begin() + 2);
  d.set("output_size", list_of(sizes));
  d.set("stride", list_of(stride));
  d.drop({"kernel_size"});
  if (dims == 2) d.drop({"stride", "padding"});
}

void with_cudnn(Draft& d) { d.set("cudnn_enabled", {true}); }

void embedding(Draft& d) {
  if (d.given("max_norm")) unsupported("max_norm", "aten::embedding_renorm_ by itself");
  d.drop({"max_norm", "norm_type"});
  d.rename("input", "indices");
  if (!d.given("padding_idx")) return d.drop({"padding_idx"});
  const auto index = d.integer("padding_idx");
  if (index < 0) d.set("padding_idx", {index + last_sizes(d, "weight", 2)[0]});
}

void flatten(spec::Tensor& matrix) {
  if (matrix.stride || matrix.storage_offset != 0)
    unsupported("A strided matrix of bags", "a vector with offsets");
  matrix.shape = {matrix.shape[0] * matrix.shape[1]};
}

void embedding_bag(Draft& d) {
  number_choice(d, "mode", {"sum", "mean", "max"});
  embedding(d);
  const auto shape = d.tensor("indices").shape;
  if (shape.size() != 2) return;
  // Each row of a matrix is one bag.
  if (d.given("offsets")) throw InputError("\"offsets\" must be None where the input is a matrix of bags.");
  flatten(d.tensor("indices"));
  if (d.given("per_sample_weights") && d.tensor("per_sample_weights").shape == shape) {
    flatten(d.tensor("per_sample_weights"));
  }
  d.set("offsets", {spec::Tensor{.dtype = d.tensor("indices").dtype, .shape = {shape[0]}}});
  d.set("include_last_offset", {false});
}

/// One value for all spatial dimensions, as a list.
void repeat_for(Draft& d, std::string_view name, std::size_t dims) {
  if (d.given(name) && as<spec::List>(d.at(name)) == nullptr) {
    d.set(name, {spec::List{std::vector<spec::Argument>(dims, d.at(name))}});
  }
}

void recompute_size(Draft& d, std::size_t dims) {
  auto sizes = last_sizes(d, "input", dims);
  const auto& factors = as<spec::List>(d.at("scale_factor"))->items;
  for (std::size_t i = 0; i < std::min(dims, factors.size()); ++i) {
    const double factor = NamedValues{{{"scale_factor", factors[i]}}}.real("scale_factor");
    sizes[i] = static_cast<std::int64_t>(std::floor(static_cast<double>(sizes[i]) * factor));
  }
  d.set("size", list_of(sizes));
  d.set("scale_factor", {});
}

void interpolate(Draft& d) {
  choice(d, "mode", {"nearest", "nearest-exact", "area", "linear", "bilinear", "bicubic", "trilinear"});
  const auto mode = d.text("mode");
  const auto rank = d.tensor("input").shape.size();
  if (rank < 3 || rank > 5) throw InputError("its input must have 3, 4 or 5 dimensions.");
  if (d.given("size") == d.given("scale_factor"))
    throw InputError("give either \"size\" or \"scale_factor\".");
  const auto dims = rank - 2;
  repeat_for(d, "size", dims);
  repeat_for(d, "scale_factor", dims);
  const bool recompute = d.given("recompute_scale_factor") && d.flag("recompute_scale_factor");
  if (d.given("scale_factor") && (recompute || mode == "area")) recompute_size(d, dims);

  const bool smooth = mode.ends_with("linear") || mode == "bicubic";
  if (!smooth && d.given("align_corners")) throw InputError("mode " + mode + " takes no \"align_corners\".");
  if (!d.given("align_corners")) d.set("align_corners", {false});
  if (!smooth) d.drop({"align_corners"});
  if (d.flag("antialias") && !mode.starts_with("bi"))
    throw InputError("\"antialias\" needs mode bilinear or bicubic.");
  const auto suffix = std::to_string(dims) + "d";
  if (mode == "area") {
    d.target = "aten::adaptive_avg_pool" + suffix;
    d.drop({"scale_factor"});
  } else if (mode == "nearest-exact") {
    d.target = "aten::_upsample_nearest_exact" + suffix + ".vec";
  } else {
    d.target = d.flag("antialias") ? "aten::_upsample_" + mode + suffix + "_aa.vec"
                                   : "aten::upsample_" + mode + suffix + ".vec";
  }
  if (smooth && dims != (mode == "linear" ? 1U : mode == "trilinear" ? 3U : 2U)) {
    throw InputError(text::concat("mode ", mode, " does not fit an input of ", rank, " dimensions."));
  }
  d.rename("size", "output_size");
  d.rename("scale_factor", "scale_factors");
  d.drop({"mode", "recompute_scale_factor", "antialias"});
}

void corners(Draft& d) {
  if (!d.given("align_corners")) d.set("align_corners", {false});
}

void grid_sample(Draft& d) {
  number_choice(d, "mode", {"bilinear", "nearest", "bicubic"});
  number_choice(d, "padding_mode", {"zeros", "border", "reflection"});
  d.rename("mode", "interpolation_mode");
  corners(d);
}

}  // namespace

std::vector<Wrapper> functional_wrappers() {
  std::vector<Wrapper> table;
  const auto add = [&](const std::string& name, const std::string& parameters, void (*rewrite)(Draft&),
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
