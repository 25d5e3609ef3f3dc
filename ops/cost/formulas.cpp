#include "ops/cost/formulas.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <unordered_map>

#include "text/strings.h"

namespace opbench::cost {
namespace {

double elements(const at::Tensor& tensor) {
  return tensor.defined() ? static_cast<double>(tensor.numel()) : 0;
}

// Matrix products, convolutions and attention: a multiplication and an addition for each term.

Arithmetic products(double terms, const at::Tensor& operand) {
  return {.flops = (operand.is_complex() ? 8 : 2) * terms, .matrix_dtype = operand.scalar_type()};
}

/// The factors are the argument at `left` and the next.
template <std::size_t left>
Arithmetic matrix_product(const Call& call) {
  const at::Tensor& a = call.arguments[left].toTensor();
  const at::Tensor& b = call.arguments[left + 1].toTensor();
  return products(elements(a) * static_cast<double>(b.dim() == 1 ? 1 : b.size(-1)), a);
}

/// beta * self + alpha * product. A factor of 0 leaves its term unread, and so no count fits an alpha of 0.
Arithmetic added_product(const Call& call) {
  TORCH_CHECK(!call.find("alpha")->toScalar().equal(0));
  Arithmetic work = matrix_product<1>(call);
  if (call.find("beta")->toScalar().equal(0)) work.partial_reads = {{"self", 0}};
  return work;
}

/// How the windows of a convolution or a pool lie along one dimension of its input.
struct Windows {
  std::int64_t count, length, taps, stride, padding, dilation;

  /// The share of the taps that fall on data and not on padding.
  double share_of_taps_inside() const {
    const auto windows_before = [&](std::int64_t end) {
      return std::clamp<std::int64_t>((end + stride - 1) / stride, 0, count);
    };
    std::int64_t inside = 0;
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const std::int64_t first = padding - tap * dilation;
      inside += windows_before(first + length) - windows_before(first);
    }
    return static_cast<double>(inside) / static_cast<double>(count * taps);
  }

  /// The share of the input that any tap falls on. A long stride leaves gaps.
  double share_of_input_read() const {
    if (stride == 1 && dilation == 1) return 1;
    std::vector<bool> read(length);
    for (std::int64_t window = 0; window < count; ++window) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        const std::int64_t place = window * stride - padding + tap * dilation;
        if (place >= 0 && place < length) read[place] = true;
      }
    }
    return static_cast<double>(std::ranges::count(read, true)) / static_cast<double>(length);
  }
};

double bytes_of(const at::Tensor& tensor) { return static_cast<double>(tensor.nbytes()); }

/// The libraries' own convolutions call their input self.
std::string_view image_argument(const Call& call) { return call.find("input") != nullptr ? "input" : "self"; }

/// Each element on the narrow side meets one filter. That side is the output, unless transposed.
Arithmetic convolutions(int count, const Call& call, const at::Tensor& output) {
  const at::Tensor weight = call.tensor("weight");
  const bool transposed = call.flag("transposed") || call.name().find("transpose") != std::string_view::npos;
  at::Tensor narrow = output, wide = call.tensor(image_argument(call));
  if (transposed) std::swap(narrow, wide);
  const auto filter = static_cast<double>(c10::multiply_integers(weight.sizes().slice(1)));
  Arithmetic work = products(count * elements(narrow) * filter, output);
  if (work.flops == 0) return work;

  double inside = 1, read = 1;
  for (std::int64_t d = 0; d < weight.dim() - 2; ++d) {
    // From the end, since there may be no batch dimension.
    const std::int64_t dim = d + 2 - weight.dim();
    const Windows windows{.count = narrow.size(dim),
                          .length = wide.size(dim),
                          .taps = weight.size(dim),
                          .stride = call.along("stride", d, 1),
                          .padding = call.along("padding", d, 0),
                          .dilation = call.along("dilation", d, 1)};
    inside *= windows.share_of_taps_inside();
    read *= windows.share_of_input_read();
  }
  if (inside < 1) work.masked_flops = work.flops * (1 - inside);
  if (read < 1 && !transposed) work.partial_reads.emplace_back(image_argument(call), read * bytes_of(wide));
  return work;
}

Arithmetic convolution(const Call& call) { return convolutions(1, call, call.output()); }

Arithmetic convolution_backward(const Call& call) {
  const int gradients = (call.wants(0) ? 1 : 0) + (call.wants(1) ? 1 : 0);
  Arithmetic work = gradients > 0 ? convolutions(gradients, call, call.first())
                                  : Arithmetic{.flops = elements(call.first())};
  // An empty batch gives gradients of zero.
  if (!call.wants(0) || work.flops == 0) work.partial_reads.emplace_back("weight", 0);
  if (!call.wants(1)) work.partial_reads.emplace_back(image_argument(call), 0);
  return work;
}

/// How many products have the width of a key, and how many that of a value. Backward finds the scores again.
template <int key_products, int value_products>
Arithmetic attention(const Call& call) {
  const at::Tensor query = call.tensor("query");
  const auto queries = static_cast<double>(query.size(-2));
  const auto keys = static_cast<double>(call.tensor("key").size(-2));
  const auto heads = static_cast<double>(c10::multiply_integers(query.sizes().slice(0, query.dim() - 2)));
  const auto width =
      static_cast<double>(key_products * query.size(-1) + value_products * call.tensor("value").size(-1));
  if (!call.flag("is_causal") || keys == 0) return products(heads * queries * keys * width, query);

  // Query n sees the first n keys.
  const double seen = std::min(queries, keys);
  Arithmetic work = products(heads * (seen * (seen + 1) / 2 + (queries - seen) * keys) * width, query);
  work.masked_flops = 0;
  for (const std::string_view name : {"key", "value"})
    work.partial_reads.emplace_back(name, bytes_of(call.tensor(name)) * seen / keys);
  return work;
}

// The rest: one FLOP for each arithmetic step or function of an element.

Arithmetic flops_if_floating(double count, const at::Tensor& operand) {
  return {.flops = operand.is_floating_point() || operand.is_complex() ? count : 0};
}

template <int count>
Arithmetic per_input(const Call& call) {
  return flops_if_floating(count * elements(call.first()), call.first());
}

/// For a backward operator that takes the input only for its shape.
template <int count>
Arithmetic per_gradient(const Call& call) {
  Arithmetic work =
      flops_if_floating(count * std::max(elements(call.first()), elements(call.output())), call.first());
  work.partial_reads = {{"self", 0}};
  return work;
}

bool is_named(const Call& call, std::string_view names) {
  return std::ranges::count(text::split(names, ' '), call.name()) > 0;
}

bool has_number(const Call& call, std::string_view name, int number) {
  const c10::IValue* value = call.find(name);
  return value != nullptr && value->isScalar() && value->toScalar().equal(number);
}

/// Whether PyTorch knows from the dtype or a scalar that the result is the input.
bool is_identity(const Call& call) {
  const at::Tensor self = call.tensor("self");
  if (!self.defined() || self.is_complex()) return has_number(call, "exponent", 1);
  return has_number(call, "exponent", 1) || is_named(call, "conj_physical positive") ||
         (!self.is_floating_point() && is_named(call, "round ceil floor trunc fix nan_to_num"));
}

/// Whether it knows likewise that the result is a constant.
bool is_constant(const Call& call) {
  const at::Tensor self = call.tensor("self");
  if (!self.defined()) return is_named(call, "pow float_power") && has_number(call, "self", 1);
  const bool whole = !self.is_floating_point() && !self.is_complex();
  return has_number(call, "exponent", 0) || (!self.is_complex() && call.name() == "isreal") ||
         (whole && is_named(call, "isfinite isinf isposinf isneginf")) ||
         (self.scalar_type() == at::kBool && call.name() == "signbit");
}

Arithmetic elementwise(const Call& call) {
  if (!call.returns.front().isTensor()) return per_input<1>(call);
  if (is_identity(call)) return {.idle = call.output().is_alias_of(call.tensor("self"))};
  if (is_constant(call)) return {.partial_reads = {{"self", 0}, {"exponent", 0}}};
  const bool compares = call.output().scalar_type() == at::kBool && call.arguments.front().isTensor();
  return flops_if_floating(elements(call.output()), compares ? call.first() : call.output());
}

/// With running statistics there is only a scale and a shift.
template <int training, int evaluating>
Arithmetic batch_norm(const Call& call) {
  const bool fixed = (call.find("training") != nullptr && !call.flag("training")) ||
                     (call.find("train") != nullptr && !call.flag("train"));
  return fixed ? per_input<evaluating>(call) : per_input<training>(call);
}

Arithmetic pool(const Call& call) {
  const std::int64_t dimensions = call.name().find("3d") != std::string_view::npos ? 3 : 2;
  double count = elements(call.output()), read = 1;
  for (std::int64_t d = 0; d < dimensions; ++d) {
    const std::int64_t taps = call.along("kernel_size", d, 1);
    const Windows windows{.count = call.output().size(d - dimensions),
                          .length = call.first().size(d - dimensions),
                          .taps = taps,
                          .stride = call.along("stride", d, taps),
                          .padding = call.along("padding", d, 0),
                          .dilation = call.along("dilation", d, 1)};
    count *= static_cast<double>(taps) * windows.share_of_taps_inside();
    read *= windows.share_of_input_read();
  }
  Arithmetic work = flops_if_floating(std::round(count), call.first());
  if (read < 1) work.partial_reads = {{"self", read * bytes_of(call.first())}};
  return work;
}

Arithmetic picked_loss(const Call& call) {
  const double targets = elements(call.tensor("target"));
  return {.flops = targets,
          .partial_reads = {{"self", targets * static_cast<double>(call.first().itemsize())}}};
}

Arithmetic copy(const Call& /*call*/) { return {}; }
Arithmetic overwrite(const Call& /*call*/) { return {.partial_reads = {{"self", 0}}}; }

/// A negative pad crops.
Arithmetic pad(const Call& call) {
  const auto pads = call.find("pad")->toIntVector();
  auto kept = call.first().sizes().vec();
  for (std::size_t i = 0; i < pads.size(); ++i)
    kept.at(kept.size() - 1 - i / 2) += std::min<std::int64_t>(pads[i], 0);
  if (std::ranges::none_of(pads, [](std::int64_t each) { return each < 0; })) return {};
  return {.partial_reads = {
              {"self", static_cast<double>(c10::multiply_integers(kept) * call.first().itemsize())}}};
}

template <bool lower>
Arithmetic triangle(const Call& call) {
  const at::Tensor& matrices = call.first();
  const std::int64_t rows = matrices.size(-2), columns = matrices.size(-1),
                     diagonal = call.find("diagonal")->toInt();
  double kept = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto left = std::clamp<std::int64_t>(row + diagonal + (lower ? 1 : 0), 0, columns);
    kept += static_cast<double>(lower ? left : columns - left);
  }
  const double share = kept / std::max(static_cast<double>(rows * columns), 1.0);
  return {.partial_reads = {{"self", share * static_cast<double>(matrices.nbytes())}}};
}

/// The bytes of the distinct slices of `table` that `indices` name. A repeat need not come from memory.
double gathered_bytes(const at::Tensor& table, std::int64_t dim, const at::Tensor& indices) {
  if (table.dim() == 0 || table.numel() == 0) return static_cast<double>(table.nbytes());
  const at::Tensor listed = indices.to(at::kCPU, at::kLong).contiguous();
  std::vector<bool> seen(table.size(dim));
  double distinct = 0;
  for (const std::int64_t index : at::IntArrayRef(listed.const_data_ptr<std::int64_t>(), listed.numel())) {
    if (!seen.at(index)) ++distinct;
    seen[index] = true;
  }
  return distinct * static_cast<double>(table.nbytes()) / static_cast<double>(seen.size());
}

Arithmetic embedding(const Call& call) {
  return {.partial_reads = {{"weight", gathered_bytes(call.tensor("weight"), 0, call.tensor("indices"))}}};
}

Arithmetic index_select(const Call& call) {
  const double bytes = gathered_bytes(call.first(), call.find("dim")->toInt(), call.tensor("index"));
  return {.partial_reads = {{"self", bytes}}};
}

Arithmetic index_add(const Call& call) {
  Arithmetic work = flops_if_floating(elements(call.tensor("source")), call.first());
  if (call.in_place()) work.partial_reads = index_select(call).partial_reads;
  return work;
}

/// The indices, without those of the padding row, which a bag skips.
at::Tensor unpadded_indices(const Call& call) {
  const at::Tensor indices = call.tensor("indices").to(at::kCPU);
  const c10::IValue* padding = call.find("padding_idx");
  return padding == nullptr || padding->toInt() < 0 ? indices
                                                    : indices.masked_select(indices.ne(padding->toInt()));
}

Arithmetic embedding_backward(const Call& call) {
  const double terms = elements(unpadded_indices(call)) * static_cast<double>(call.first().size(-1));
  return {.flops = terms,
          .partial_reads = {{"grad_output", terms * static_cast<double>(call.first().itemsize())}}};
}

/// The first argument is the table, or the bags' gradient: both have rows of the embedding's width.
Arithmetic bag_sums(const Call& call) {
  const double terms = elements(unpadded_indices(call)) * static_cast<double>(call.first().size(-1));
  return {.flops = (call.tensor("per_sample_weights").defined() ? 2 : 1) * terms};
}

Arithmetic embedding_bag(const Call& call) {
  return {.flops = bag_sums(call).flops,
          .partial_reads = {{"weight", gathered_bytes(call.tensor("weight"), 0, unpadded_indices(call))}}};
}

Arithmetic bag_weights_backward(const Call& call) {
  Arithmetic work = embedding_bag(call);
  work.flops *= 2;
  return work;
}

/// In-place forms take the formula of their plain name. An operator that PyTorch defines through others, as
/// linear, conv2d, matmul, einsum or softmax, is counted through those.
constexpr std::pair<Formula, std::string_view> formulas[] = {
    {matrix_product<0>, "mm bmm mv dot vdot _int_mm _scaled_mm"},
    {added_product, "addmm baddbmm addbmm addmv _addmm_activation"},
    {convolution,
     "convolution _convolution mkldnn_convolution _nnpack_spatial_convolution _slow_conv2d_forward "
     "slow_conv3d_forward slow_conv_dilated2d slow_conv_dilated3d slow_conv_transpose2d "
     "slow_conv_transpose3d "
     "_conv_depthwise2d conv_depthwise3d cudnn_convolution cudnn_convolution_transpose "
     "cudnn_convolution_relu "
     "cudnn_convolution_add_relu miopen_convolution miopen_convolution_transpose "
     "miopen_depthwise_convolution "
     "miopen_convolution_relu miopen_convolution_add_relu"},
    {convolution_backward, "convolution_backward _slow_conv2d_backward"},
    {attention<1, 1>,
     "_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu "
     "_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention"},
    {attention<3, 2>,
     "_scaled_dot_product_flash_attention_backward _scaled_dot_product_flash_attention_for_cpu_backward "
     "_scaled_dot_product_efficient_attention_backward _scaled_dot_product_cudnn_attention_backward"},

    {per_input<7>, "native_layer_norm native_group_norm _batch_norm_with_update"},
    {per_input<13>,
     "native_layer_norm_backward native_group_norm_backward cudnn_batch_norm_backward "
     "miopen_batch_norm_backward"},
    {batch_norm<7, 2>, "native_batch_norm _native_batch_norm_legit cudnn_batch_norm miopen_batch_norm"},
    {batch_norm<13, 5>, "native_batch_norm_backward"},
    {per_input<2>, "_native_batch_norm_legit_no_training _batch_norm_no_update"},
    {per_input<4>, "rms_norm _fused_rms_norm"},
    {per_input<9>, "_fused_rms_norm_backward"},
    {per_input<5>, "_softmax _safe_softmax _log_softmax"},
    {per_input<4>, "_softmax_backward_data _log_softmax_backward_data"},

    {per_input<1>,
     "sum nansum mean prod max min amax amin argmax argmin all any count_nonzero cumsum cumprod "
     "_adaptive_avg_pool2d _adaptive_avg_pool3d adaptive_max_pool2d adaptive_max_pool3d"},
    {per_input<2>, "aminmax norm linalg_vector_norm"},
    {per_input<4>, "var std var_mean std_mean logsumexp"},
    {pool, "max_pool2d_with_indices max_pool3d_with_indices avg_pool2d avg_pool3d"},
    {per_gradient<1>,
     "max_pool2d_with_indices_backward max_pool3d_with_indices_backward avg_pool2d_backward "
     "avg_pool3d_backward _adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward "
     "adaptive_max_pool2d_backward adaptive_max_pool3d_backward nll_loss_backward nll_loss2d_backward"},
    {picked_loss, "nll_loss_forward nll_loss2d_forward"},
    {per_input<3>, "mse_loss"},

    // Those that some release of PyTorch does not tag as pointwise.
    {elementwise,
     "eq ne lt le gt ge gelu mish hardswish hardshrink softshrink softplus threshold elu celu leaky_relu "
     "hardtanh hardsigmoid log_sigmoid_forward _prelu_kernel glu floor_divide masked_fill native_dropout "
     "addr mish_backward hardswish_backward hardshrink_backward softshrink_backward softplus_backward "
     "elu_backward leaky_relu_backward hardtanh_backward hardsigmoid_backward log_sigmoid_backward "
     "_prelu_kernel_backward glu_backward mse_loss_backward"},

    {embedding, "embedding"},
    {index_select, "index_select"},
    {index_add, "index_add"},
    {embedding_bag, "_embedding_bag _embedding_bag_forward_only"},
    {embedding_backward, "embedding_dense_backward"},
    {bag_sums, "_embedding_bag_backward _embedding_bag_dense_backward"},
    {bag_weights_backward, "_embedding_bag_per_sample_weights_backward"},

    {copy,
     "clone _to_copy cat stack repeat flip roll slice_backward select_backward "
     "zeros ones full scalar_tensor arange _local_scalar_dense"},
    {pad, "constant_pad_nd"},
    {triangle<true>, "tril"},
    {triangle<false>, "triu"},
    {overwrite, "copy fill zero bernoulli zeros_like ones_like full_like new_zeros new_ones new_full"},
};

}  // namespace

Formula find_formula(std::string_view name, bool pointwise) {
  static const auto by_name = [] {
    std::unordered_map<std::string, Formula> all;
    for (const auto& [formula, names] : formulas) {
      for (const auto& each : text::split(names, ' ')) all[each] = formula;
    }
    return all;
  }();
  // These stop at the first difference, or leave most of a tensor untouched.
  if (name == "equal" || name == "tril_" || name == "triu_") return nullptr;
  if (name.ends_with('_') && !name.ends_with("__")) name.remove_suffix(1);
  const auto found = by_name.find(std::string(name));
  // max and min of two tensors are pointwise, and clone has the tag but computes nothing.
  if (pointwise && (found == by_name.end() || found->second != copy)) return elementwise;
  return found == by_name.end() ? nullptr : found->second;
}

}  // namespace opbench::cost
