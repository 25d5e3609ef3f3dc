#include "ops/models/attention.h"

#include <ATen/ops/_native_multi_head_attention.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>
#include <limits>

namespace opbench::ops::models {
namespace {

at::Tensor additive_mask(const at::Tensor& mask, c10::ScalarType dtype) {
  if (!mask.defined() || mask.is_floating_point()) return mask;
  return at::zeros_like(mask, dtype).masked_fill_(mask, -std::numeric_limits<double>::infinity());
}

bool is_floating_mask(const at::Tensor& mask) { return mask.defined() && mask.is_floating_point(); }

Affine input_projection(Layers& make, const Attention::Options& options) {
  const double bound = std::sqrt(1.5 / static_cast<double>(options.size));
  return {make.parameter({3 * options.size, options.size}, -bound, bound),
          options.bias ? make.parameter({3 * options.size}, 0, 0) : at::Tensor()};
}

/// Takes apart one matrix product that holds `count` projections of a tensor.
std::vector<at::Tensor> unpacked(const at::Tensor& product, std::int64_t count) {
  const auto stacked =
      product.unflatten(-1, {count, -1}).unsqueeze(0).transpose(0, -2).squeeze(-2).contiguous();
  std::vector<at::Tensor> parts;
  parts.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) parts.push_back(stacked.select(0, i));
  return parts;
}

}  // namespace

Masks Masks::additive(c10::ScalarType dtype) const {
  auto padding = additive_mask(key_padding, dtype);
  return {additive_mask(attention, dtype), std::move(padding), causal};
}

std::pair<std::optional<at::Tensor>, std::optional<std::int64_t>> Masks::merged(const at::Tensor& input,
                                                                                std::int64_t heads) const {
  if (!attention.defined()) {
    if (!key_padding.defined()) return {};
    return {key_padding, 1};
  }
  const auto batch = input.size(0), length = input.size(1);
  auto mask = attention.dim() == 3 ? attention.view({batch, -1, length, length})
                                   : attention.view({1, 1, length, length}).expand({batch, heads, -1, -1});
  if (key_padding.defined())
    mask = mask.add(key_padding.view({batch, 1, 1, length}).expand({-1, heads, -1, -1}));
  return {mask, 2};
}

Attention::Attention(Layers& make, const Options& given)
    : options(given),
      in(input_projection(make, given)),
      out(make.linear_weights(given.size, given.size, given.bias)),
      fusable(make.inference() && given.batch_first && given.bias && given.heads % 2 == 0) {
  if (!make.training()) options.dropout = 0;
}

std::tuple<at::Tensor, at::Tensor> Attention::operator()(const at::Tensor& query, const at::Tensor& key,
                                                         const at::Tensor& value, const Masks& masks,
                                                         bool need_weights, bool average_weights) const {
  TORCH_CHECK(query.dim() == 3, "attention takes 3 dimensions: give an unbatched input a batch of 1");
  const auto added = masks.additive(query.scalar_type());
  if (fusable && query.is_same(key) && key.is_same(value) && !is_floating_mask(masks.attention) &&
      !is_floating_mask(masks.key_padding)) {
    const auto [mask, kind] = added.merged(query, options.heads);
    return at::_native_multi_head_attention(query, key, value, options.size, options.heads, in.weight,
                                            in.bias, out.weight, out.bias, mask, need_weights,
                                            average_weights, kind);
  }
  const auto by_position = [&](const at::Tensor& x) { return options.batch_first ? x.transpose(0, 1) : x; };
  const auto q = by_position(query);
  const auto k = key.is_same(query) ? q : by_position(key);
  const auto v = value.is_same(key) ? k : by_position(value);
  auto [output, weights] = attend(q, k, v, added, need_weights);
  if (need_weights && average_weights) weights = weights.mean(1);
  return {by_position(output), weights};
}

std::vector<at::Tensor> Attention::project(const at::Tensor& query, const at::Tensor& key,
                                           const at::Tensor& value) const {
  if (query.is_same(key) && key.is_same(value)) return unpacked(at::linear(query, in.weight, in.bias), 3);
  const auto rows = [&](const at::Tensor& all) {
    if (!all.defined()) return std::vector<at::Tensor>(3);
    return key.is_same(value) ? all.split_with_sizes({options.size, 2 * options.size}) : all.chunk(3);
  };
  const auto weights = rows(in.weight), biases = rows(in.bias);
  const auto q = at::linear(query, weights[0], biases[0]), k = at::linear(key, weights[1], biases[1]);
  if (!key.is_same(value)) return {q, k, at::linear(value, weights[2], biases[2])};
  const auto both = unpacked(k, 2);
  return {q, both[0], both[1]};
}

std::tuple<at::Tensor, at::Tensor> Attention::attend(const at::Tensor& query, const at::Tensor& key,
                                                     const at::Tensor& value, const Masks& masks,
                                                     bool need_weights) const {
  const auto length = query.size(0), batch = query.size(1), keys = key.size(0);
  const auto heads = options.heads, head_size = options.size / heads;
  auto qkv = project(query, key, value);

  // is_causal only says what the mask is. It replaces the mask where the fused kernel can apply it alone.
  const bool causal = masks.causal && !masks.key_padding.defined() && !need_weights;
  TORCH_CHECK(causal || !masks.causal || masks.attention.defined(),
              "is_causal is only a hint here: give the mask too");
  auto mask = causal ? at::Tensor() : masks.attention;
  if (mask.defined() && mask.dim() == 2) mask = mask.unsqueeze(0);
  for (auto& part : qkv) part = part.view({-1, batch * heads, head_size}).transpose(0, 1);
  if (masks.key_padding.defined()) {
    const auto padding =
        masks.key_padding.view({batch, 1, 1, keys}).expand({-1, heads, -1, -1}).reshape({-1, 1, keys});
    mask = mask.defined() ? mask.add(padding) : padding;
  }

  at::Tensor mixed, weights;
  if (need_weights) {
    const auto scaled = qkv[0].mul(1 / std::sqrt(static_cast<double>(head_size)));
    const auto transposed = qkv[1].transpose(-2, -1);
    weights = (mask.defined() ? mask.baddbmm(scaled, transposed) : scaled.bmm(transposed)).softmax(-1);
    if (options.dropout > 0) weights = at::dropout(weights, options.dropout, true);
    mixed = weights.bmm(qkv[2]).transpose(0, 1);
  } else {
    std::optional<at::Tensor> bias;
    if (mask.defined()) bias = mask.size(0) == 1 ? mask.unsqueeze(0) : mask.view({batch, heads, -1, keys});
    for (auto& part : qkv) part = part.view({batch, heads, -1, head_size});
    mixed = at::scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], bias, options.dropout, causal)
                .permute({2, 0, 1, 3});
  }
  const auto output = at::linear(mixed.reshape({length * batch, options.size}), out.weight, out.bias);
  return {output.view({length, batch, options.size}),
          need_weights ? weights.view({batch, heads, length, keys}) : weights};
}

}  // namespace opbench::ops::models
