// The functions of torch.nn.functional that make several ATen calls.

#include <ATen/core/Reduction.h>
#include <ATen/ops/avg_pool1d.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/avg_pool3d.h>
#include <ATen/ops/conv1d.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/conv3d.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/kl_div.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/log_sigmoid.h>
#include <ATen/ops/pad.h>
#include <ATen/ops/rsub.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>
#include <c10/util/accumulate.h>

#include <cmath>
#include <numbers>

#include "ops/models/models.h"

namespace opbench::ops::models {
namespace {

at::Tensor normalize(const at::Tensor& x, const Stack& stack) {
  const auto norm = at::linalg_vector_norm(x, stack[1].toDouble(), stack[2].toDimVector(), true);
  return x.div(norm.clamp_min(stack[3].toDouble()).expand_as(x));
}

at::Tensor softsign(const at::Tensor& x, const Stack& /*stack*/) { return x.div(x.abs().add(1)); }

at::Tensor tanhshrink(const at::Tensor& x, const Stack& /*stack*/) { return x.sub(x.tanh()); }

at::Tensor softmin(const at::Tensor& x, const Stack& stack) {
  const auto dim = stack[1].toOptional<std::int64_t>().value_or(x.dim() <= 1 || x.dim() == 3 ? 0 : 1);
  return x.neg().softmax(dim, stack[2].toOptional<c10::ScalarType>());
}

at::Tensor local_response_norm(const at::Tensor& x, const Stack& stack) {
  TORCH_CHECK(x.dim() >= 3, "local_response_norm takes 3 or more dimensions");
  const auto size = stack[1].toInt();
  auto mean = x.mul(x);
  if (x.dim() == 3) {
    mean = at::pad(mean.unsqueeze(1), {0, 0, size / 2, (size - 1) / 2});
    mean = at::avg_pool2d(mean, {size, 1}, {1, 1}).squeeze(1);
  } else {
    mean = mean.view({x.size(0), 1, x.size(1), x.size(2), -1});
    mean = at::avg_pool3d(at::pad(mean, {0, 0, 0, 0, size / 2, (size - 1) / 2}), {size, 1, 1}, {1, 1, 1});
    mean = mean.squeeze(1).view(x.sizes());
  }
  return x.div(mean.mul(stack[2].toDouble()).add(stack[4].toDouble()).pow(stack[3].toDouble()));
}

at::Tensor gumbel_softmax(const at::Tensor& logits, const Stack& stack) {
  const auto dim = stack[3].toInt();
  const auto noise = at::empty_like(logits).exponential_().log().neg();
  auto soft = logits.add(noise).div(stack[1].toDouble()).softmax(dim);
  if (!stack[2].toBool()) return soft;
  const auto largest = std::get<1>(soft.max(dim, true));
  return at::zeros_like(logits).scatter_(dim, largest, 1).sub(soft.detach()).add(soft);
}

at::Tensor batchmean_kl_div(const at::Tensor& x, const Stack& stack) {
  auto sum = at::kl_div(x, stack[1].toTensor(), at::Reduction::Sum, stack[2].toBool());
  return x.dim() > 0 ? sum.div(x.size(0)) : sum;
}

at::Tensor reduced(const at::Tensor& loss, const c10::IValue& reduction) {
  const auto& name = reduction.toStringRef();
  TORCH_CHECK(name == "none" || name == "mean" || name == "sum",
              "\"reduction\" must be one of none, mean, sum");
  return name == "none" ? loss : name == "mean" ? loss.mean() : loss.sum();
}

at::Tensor gaussian_nll_loss(const at::Tensor& x, const Stack& stack) {
  const auto& given = stack[2].toTensor();
  TORCH_CHECK(!given.lt(0).any().is_nonzero(), "var has a negative element");
  auto variance = (given.dim() < x.dim() ? given.unsqueeze(-1) : given).clone();
  {
    const c10::AutoGradMode no_graph(false);
    variance.clamp_(stack[4].toDouble());
  }
  auto loss = variance.log().add(x.sub(stack[1].toTensor()).pow(2).div(variance)).mul(0.5);
  if (stack[3].toBool()) loss.add_(0.5 * std::log(2 * std::numbers::pi));
  return reduced(loss, stack[5]);
}

at::Tensor multilabel_soft_margin_loss(const at::Tensor& x, const Stack& stack) {
  const auto& target = stack[1].toTensor();
  auto loss = target.mul(at::log_sigmoid(x)).add(at::rsub(target, 1).mul(at::log_sigmoid(x.neg()))).neg();
  if (stack[2].isTensor()) loss = loss.mul(stack[2].toTensor());
  return reduced(loss.sum(-1).div(x.size(-1)), stack[3]);
}

template <int dims>
at::Tensor lp_pool(const at::Tensor& x, const Stack& stack) {
  const double power = stack[1].toDouble();
  TORCH_CHECK(std::isfinite(power) && power != 0, "norm_type must be finite and not 0");
  const auto kernel = stack[2].toIntVector(), stride = stack[3].toIntVector();
  const bool ceil = stack[4].toBool();
  const auto mean = dims == 1   ? at::avg_pool1d(x.pow(power), kernel, stride, 0, ceil)
                    : dims == 2 ? at::avg_pool2d(x.pow(power), kernel, stride, 0, ceil)
                                : at::avg_pool3d(x.pow(power), kernel, stride, 0, ceil);
  return mean.sign().mul(mean.abs().relu()).mul(c10::multiply_integers(kernel)).pow(1 / power);
}

std::string lp_pool_parameters(const std::string& dims) {
  return "Tensor input, float norm_type, int[" + dims + "] kernel_size, int[" + dims +
         "] stride=[], bool ceil_mode=False";
}

at::Tensor padded_convolution(const at::Tensor& x, const Stack& stack) {
  const auto& weight = stack[1].toTensor();
  const auto padded = at::pad(x, stack[4].toDimVector(), stack[7].toStringRef());
  const auto bias = stack[2].toOptional<at::Tensor>();
  const auto stride = stack[3].toDimVector(), dilation = stack[5].toDimVector();
  const auto groups = stack[6].toInt();
  const c10::DimVector none(weight.dim() - 2, 0);
  return weight.dim() == 3   ? at::conv1d(padded, weight, bias, stride, none, dilation, groups)
         : weight.dim() == 4 ? at::conv2d(padded, weight, bias, stride, none, dilation, groups)
                             : at::conv3d(padded, weight, bias, stride, none, dilation, groups);
}

Operator composite(const std::string& name, const std::string& parameters,
                   at::Tensor (*function)(const at::Tensor&, const Stack&), bool random = false) {
  return {"torch.nn.functional." + name, "", parameters, [=](const Setup& /*setup*/, Workload& workload) {
            workload.random = random;
            workload.call = [function](Stack& stack) {
              stack[0] = function(stack[0].toTensor(), stack);
              stack.resize(1);
            };
          }};
}

}  // namespace

std::vector<Operator> composite_functions() {
  return {
      composite("normalize", "Tensor input, float p=2.0, int[1] dim=1, float eps=1e-12", normalize),
      composite("softsign", "Tensor input", softsign),
      composite("tanhshrink", "Tensor input", tanhshrink),
      composite("softmin", "Tensor input, int? dim=None, *, ScalarType? dtype=None", softmin),
      composite("local_response_norm",
                "Tensor input, int size, float alpha=0.0001, float beta=0.75, float k=1.0",
                local_response_norm),
      composite("gumbel_softmax", "Tensor logits, float tau=1.0, bool hard=False, *, int dim=-1",
                gumbel_softmax, true),
      composite(
          "gaussian_nll_loss",
          "Tensor input, Tensor target, Tensor var, bool full=False, float eps=1e-06, str reduction='mean'",
          gaussian_nll_loss),
      composite("multilabel_soft_margin_loss",
                "Tensor input, Tensor target, Tensor? weight=None, *, str reduction='mean'",
                multilabel_soft_margin_loss),
      composite("lp_pool1d", lp_pool_parameters("1"), lp_pool<1>),
      composite("lp_pool2d", lp_pool_parameters("2"), lp_pool<2>),
      composite("lp_pool3d", lp_pool_parameters("3"), lp_pool<3>),
      // What two wrappers turn into for the options that one ATen call cannot serve.
      composite("conv.padded",
                "Tensor input, Tensor weight, Tensor? bias, int[1] stride, int[] padding, int[1] dilation, "
                "int groups, str padding_mode",
                padded_convolution),
      composite("kl_div.batchmean", "Tensor input, Tensor target, bool log_target=False", batchmean_kl_div),
  };
}

}  // namespace opbench::ops::models
