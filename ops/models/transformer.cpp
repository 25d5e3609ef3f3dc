// torch.nn's attention and transformer layers.

#include <ATen/ops/_transformer_encoder_layer_fwd.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>

#include "ops/models/attention.h"
#include "ops/models/layers.h"
#include "ops/models/models.h"

namespace opbench::ops::models {
namespace {

at::Tensor tensor_or(const c10::IValue& value, const at::Tensor& otherwise = {}) {
  return value.isNone() ? otherwise : value.toTensor();
}

/// Its first two build arguments are the size and the heads, whatever the module calls them.
Attention::Options attention_options(const Arguments& build) {
  const Attention::Options options{build.values[0].toInt(), build.values[1].toInt(),
                                   build["dropout"].toDouble(), build["bias"].toBool(),
                                   build["batch_first"].toBool()};
  TORCH_CHECK(options.size > 0 && options.heads > 0 && options.size % options.heads == 0, '"', build.names[0],
              "\" must be a positive multiple of \"", build.names[1], "\".");
  return options;
}

void check_attention(const Setup& setup) { attention_options(setup.build); }

void check_transformer(const Setup& setup) {
  check_attention(setup);
  const auto& activation = setup.build["activation"].toStringRef();
  TORCH_CHECK(activation == "relu" || activation == "gelu", R"("activation" must be relu or gelu, not ")",
              activation, "\".");
}

void multihead_attention(const Setup& setup, Workload& workload) {
  Layers make(setup, workload);
  const Attention attention(make, attention_options(setup.build));
  workload.random = attention.options.dropout > 0;
  workload.call = [attention](Stack& stack) {
    const auto query = stack[0].toTensor();
    const auto key = tensor_or(stack[1], query);
    const Masks masks{tensor_or(stack[5]), tensor_or(stack[3]), stack[7].toBool()};
    auto [output, weights] =
        attention(query, key, tensor_or(stack[2], key), masks, stack[4].toBool(), stack[6].toBool());
    stack.clear();
    stack.emplace_back(std::move(output));
    if (weights.defined()) stack.emplace_back(std::move(weights));
  };
  make.describe("MultiheadAttention");
}

/// An encoder layer has one attention, and a decoder layer two.
class TransformerLayer {
 public:
  TransformerLayer(Layers& make, const Arguments& build, int attention_count)
      : dropout_(make.dropout(build["dropout"].toDouble())),
        eps_(build["layer_norm_eps"].toDouble()),
        gelu_(build["activation"].toStringRef() == "gelu"),
        norm_first_(build["norm_first"].toBool()) {
    const auto options = attention_options(build);
    const auto hidden = build["dim_feedforward"].toInt();
    for (int i = 0; i < attention_count; ++i) attentions_.emplace_back(make, options);
    up_ = make.linear_weights(options.size, hidden, options.bias);
    down_ = make.linear_weights(hidden, options.size, options.bias);
    for (int i = 0; i <= attention_count; ++i)
      norms_.push_back(make.norm_weights(options.size, options.bias));
  }

  bool fused() const { return attentions_.size() == 1 && attentions_[0].fusable; }

  at::Tensor encode(const at::Tensor& source, const Masks& given) const {
    const auto masks = given.additive(source.scalar_type());
    if (!fused() || source.dim() != 3) return feed_forward(attend(source, {}, 0, masks));
    const auto& attention = attentions_[0];
    const auto [mask, kind] = masks.merged(source, attention.options.heads);
    return at::_transformer_encoder_layer_fwd(
        source, attention.options.size, attention.options.heads, attention.in.weight, attention.in.bias,
        attention.out.weight, attention.out.bias, gelu_, norm_first_, eps_, norms_[0].weight, norms_[0].bias,
        norms_[1].weight, norms_[1].bias, up_.weight, up_.bias, down_.weight, down_.bias, mask, kind);
  }

  at::Tensor decode(const at::Tensor& target, const at::Tensor& memory, const Masks& own,
                    const Masks& of_memory) const {
    return feed_forward(attend(attend(target, {}, 0, own), memory, 1, of_memory));
  }

 private:
  template <typename Block>
  at::Tensor residual(const at::Tensor& x, const Affine& norm, const Block& block) const {
    const auto normed = [&](const at::Tensor& y) {
      return at::layer_norm(y, norm.weight.sizes(), norm.weight, norm.bias, eps_);
    };
    return norm_first_ ? x.add(dropout_(block(normed(x)))) : normed(x.add(dropout_(block(x))));
  }

  /// Self-attention where `memory` is undefined.
  at::Tensor attend(const at::Tensor& input, const at::Tensor& memory, std::size_t which,
                    const Masks& masks) const {
    return residual(input, norms_[which], [&](const at::Tensor& x) {
      const auto& keys = memory.defined() ? memory : x;
      return std::get<0>(attentions_[which](x, keys, keys, masks, false, true));
    });
  }

  at::Tensor feed_forward(const at::Tensor& input) const {
    return residual(input, norms_.back(), [&](const at::Tensor& x) {
      auto hidden = at::linear(x, up_.weight, up_.bias);
      hidden = gelu_ ? at::gelu(hidden) : hidden.relu();
      return at::linear(dropout_(hidden), down_.weight, down_.bias);
    });
  }

  std::vector<Attention> attentions_;
  Affine up_, down_;
  std::vector<Affine> norms_;
  Layer dropout_;
  double eps_;
  bool gelu_, norm_first_;
};

void encoder_layer(const Setup& setup, Workload& workload) {
  Layers make(setup, workload);
  const TransformerLayer layer(make, setup.build, 1);
  workload.call = [layer](Stack& stack) {
    stack[0] =
        layer.encode(stack[0].toTensor(), {tensor_or(stack[1]), tensor_or(stack[2]), stack[3].toBool()});
    stack.resize(1);
  };
  make.describe(layer.fused() ? "TransformerEncoderLayer as one fused operator" : "TransformerEncoderLayer");
}

void decoder_layer(const Setup& setup, Workload& workload) {
  Layers make(setup, workload);
  workload.call = [layer = TransformerLayer(make, setup.build, 2)](Stack& stack) {
    stack[0] = layer.decode(stack[0].toTensor(), stack[1].toTensor(),
                            {tensor_or(stack[2]), tensor_or(stack[4]), stack[6].toBool()},
                            {tensor_or(stack[3]), tensor_or(stack[5]), stack[7].toBool()});
    stack.resize(1);
  };
  make.describe("TransformerDecoderLayer");
}

}  // namespace

std::vector<Operator> transformer_layers() {
  const auto layer_build =
      "int d_model, int nhead, int dim_feedforward=2048, float dropout=0.1, str activation='relu', "
      "float layer_norm_eps=1e-05, bool batch_first=False, bool norm_first=False, bool bias=True, " +
      module_options;
  return {
      {"torch.nn.MultiheadAttention",
       "int embed_dim, int num_heads, float dropout=0.0, bool bias=True, " + module_options +
           ", bool batch_first=False",
       "Tensor query, Tensor? key=None, Tensor? value=None, Tensor? key_padding_mask=None, "
       "bool need_weights=True, Tensor? attn_mask=None, bool average_attn_weights=True, bool is_causal=False",
       multihead_attention, check_attention},
      {"torch.nn.TransformerEncoderLayer", layer_build,
       "Tensor src, Tensor? src_mask=None, Tensor? src_key_padding_mask=None, bool is_causal=False",
       encoder_layer, check_transformer},
      {"torch.nn.TransformerDecoderLayer", layer_build,
       "Tensor tgt, Tensor memory, Tensor? tgt_mask=None, Tensor? memory_mask=None, Tensor? "
       "tgt_key_padding_mask=None, "
       "Tensor? memory_key_padding_mask=None, bool tgt_is_causal=False, bool memory_is_causal=False",
       decoder_layer, check_transformer},
  };
}

}  // namespace opbench::ops::models
