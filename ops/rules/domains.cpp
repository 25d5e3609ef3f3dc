#include "ops/rules/domains.h"

#include <algorithm>
#include <string_view>

#include "runtime/inputs/tensor.h"
#include "text/strings.h"

namespace opbench::ops {
namespace {

/// Which values beyond [0, 1) a parameter takes.
struct Domain {
  bool negative = true, large = true;
};
constexpr Domain not_negative{.negative = false}, within_one{.large = false},
    unit_interval{.negative = false, .large = false};

struct DomainRule {
  Domain domain;
  /// Names with spaces between. Empty stands for any.
  std::string_view operators, parameters;
};

constexpr DomainRule domain_rules[] = {
    {not_negative,
     "log log2 log10 sqrt rsqrt lgamma gammaln digamma psi polygamma igamma igammac gammainc gammaincc entr "
     "bessel_y0 bessel_y1 modified_bessel_k0 modified_bessel_k1 scaled_modified_bessel_k0 "
     "scaled_modified_bessel_k1 multinomial poisson _standard_gamma _standard_gamma_grad _sample_dirichlet "
     "_dirichlet_grad lp_pool1d lp_pool2d lp_pool3d _fused_adam _fused_adamw _fused_adagrad",
     ""},
    {not_negative, "pow float_power", "self"},
    {not_negative, "xlogy xlog1py", "other"},
    {not_negative, "kl_div poisson_nll_loss", "target"},
    {not_negative, "poisson_nll_loss", "input"},
    {not_negative, "nll_loss nll_loss_nd nll_loss_forward nll_loss2d nll_loss2d_forward cross_entropy_loss",
     "weight"},
    {not_negative, "",
     "running_var var save_var std invstd save_invstd aweights scale scales scale_a scale_b"},
    {within_one, "acos arccos asin arcsin atanh arctanh erfinv log1p", ""},
    // The heavy diagonal that makes these matrices valid outweighs elements up to 1.
    {within_one,
     "linalg_cholesky linalg_cholesky_ex cholesky cholesky_inverse cholesky_solve linalg_solve_triangular "
     "triangular_solve",
     ""},
    {unit_interval,
     "binary_cross_entropy bernoulli binomial logit ndtri acosh arccosh mvlgamma multigammaln zeta ctc_loss "
     "_ctc_loss",
     ""},
    {unit_interval, "quantile nanquantile", "q"},
    {unit_interval, "binary_cross_entropy_with_logits cross_entropy_loss multilabel_soft_margin_loss",
     "target"},
    {unit_interval, "", "random_samples"},
};

/// "log" for aten::log, aten::log_ and aten::_foreach_log. Empty for an operator that is not PyTorch's.
std::string_view family_of(std::string_view op) {
  const auto strip = [&](std::string_view prefix) {
    if (!op.starts_with(prefix)) return false;
    op.remove_prefix(prefix.size());
    return true;
  };
  if (!strip("aten::") && !strip("torch.nn.functional.")) return {};
  if (!strip("_foreach_")) strip("special_");
  op = op.substr(0, std::min(op.find('.'), op.find("_backward")));
  return op.ends_with('_') ? op.substr(0, op.size() - 1) : op;
}

bool is_named_in(std::string_view names, std::string_view name) {
  return names.empty() || std::ranges::count(text::split(names, ' '), name) > 0;
}

bool has_whole_exponent(NamedValues& values) {
  const auto* const exponent = values.find("exponent");
  return exponent != nullptr && as<std::int64_t>(*exponent) != nullptr;
}

}  // namespace

std::vector<protocol::Distribution> distributions_within_domain(const std::string& op, NamedValues& values) {
  const std::string_view family = has_whole_exponent(values) ? "" : family_of(op);
  Domain common;
  bool any_open = false;
  for (auto& [name, value] : values.items) {
    const auto is_open = [](const spec::Tensor* tensor) { return inputs::takes_distribution(*tensor); };
    if (std::ranges::none_of(tensors_of(value), is_open)) continue;
    any_open = true;
    for (const DomainRule& rule : domain_rules) {
      if (family.empty() || !is_named_in(rule.operators, family) || !is_named_in(rule.parameters, name))
        continue;
      common = {common.negative && rule.domain.negative, common.large && rule.domain.large};
    }
  }
  using enum protocol::Distribution;
  if (!any_open || (!common.negative && !common.large)) return {};
  if (!common.negative) return {wide_positive};
  if (!common.large) return {symmetric};
  // The last is for code whose domain only its reference can show, by failing on the others.
  return {symmetric, normal, wide, wide_positive};
}

}  // namespace opbench::ops
