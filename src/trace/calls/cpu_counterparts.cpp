// Backward operators name their GPU library even at the top level of a trace. These are their CPU twins.
#include <algorithm>
#include <array>

#include "text/strings.h"
#include "trace/calls/calls.h"

namespace opbench::trace {
namespace {

struct Counterpart {
  std::vector<std::string_view> replaces;
  const char* op;
  /// The recorded arguments that it takes, as "NAME" or "NAME=RECORDED_NAME". Absent ones are passed over.
  const char* taken;
  std::vector<Argument> fixed;
};

const std::vector<Counterpart>& counterparts() {
  static const std::vector<Counterpart> table = {
      {{"cudnn_batch_norm_backward", "miopen_batch_norm_backward"},
       "native_batch_norm_backward",
       "grad_out=grad_output input weight running_mean running_var save_mean save_invstd=save_var "
       "eps=epsilon",
       {{"train", {true}}, {"output_mask", {Values(3, {true})}}}},
      {{"cudnn_batch_norm", "miopen_batch_norm"},
       "native_batch_norm",
       "input weight bias running_mean running_var training momentum=exponential_average_factor eps=epsilon"},
      {{"cudnn_convolution", "miopen_convolution", "miopen_depthwise_convolution"},
       "convolution",
       "input=self weight bias stride padding dilation groups",
       {{"bias"}, {"transposed", {false}}, {"output_padding", {Values(1, {std::int64_t{0}})}}}},
      {{"_scaled_dot_product_flash_attention", "_scaled_dot_product_efficient_attention",
        "_scaled_dot_product_cudnn_attention"},
       "_scaled_dot_product_flash_attention_for_cpu",
       "query key value is_causal attn_mask=attn_bias scale"},
      {{"_scaled_dot_product_flash_attention_backward", "_scaled_dot_product_efficient_attention_backward",
        "_scaled_dot_product_cudnn_attention_backward"},
       "_scaled_dot_product_flash_attention_for_cpu_backward",
       "grad_out grad_out=grad_out_ query key value out logsumexp is_causal attn_mask=attn_bias scale",
       {{"dropout_p", {0.0}}}},
  };
  return table;
}

void replace(Call& call, const Counterpart& counterpart) {
  Call recorded{.arguments = std::exchange(call.arguments, {})};
  for (const std::string& rule : text::split(counterpart.taken, ' ')) {
    const std::size_t equals = rule.find('=');
    if (const Argument* argument = recorded.find(rule.substr(equals + 1))) {
      call.arguments.push_back({rule.substr(0, equals), argument->value, argument->written});
    }
  }
  for (const Argument& argument : counterpart.fixed) {
    if (call.find(argument.name) == nullptr) call.arguments.push_back(argument);
  }
  call.op = std::string("aten::") + counterpart.op;
  call.schema.clear();
}

}  // namespace

void adapt_to_cpu(Call& call) {
  if (!call.obstacle.empty() || !call.op.starts_with("aten::")) return;
  const std::string name = call.op.substr(6);
  for (const Counterpart& counterpart : counterparts()) {
    if (std::ranges::count(counterpart.replaces, name) > 0) return replace(call, counterpart);
  }
  constexpr std::array gpu_only{"cudnn",
                                "miopen",
                                "_thnn_fused",
                                "record_stream",
                                "pin_memory",
                                "_flash_attention_forward",
                                "_efficient_attention"};
  const auto is_named = [&](const char* part) { return name.find(part) != std::string::npos; };
  // A recurrent module asks that question on any device.
  if (name != "cudnn_is_acceptable" && std::ranges::any_of(gpu_only, is_named))
    call.obstacle = "it has no CPU kernel";
  for (Argument& argument : call.arguments) {
    if (argument.name == "pin_memory" && argument.value.as<bool>() != nullptr) argument.value = {false};
  }
}

}  // namespace opbench::trace
