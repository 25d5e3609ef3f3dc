#include "ops/baseline_weights.h"

#include <c10/core/GradMode.h>

#include <algorithm>

#include "spec/case/python_name.h"

namespace opbench::ops {

std::optional<spec::Case> source_of_weights(const spec::Case& c) {
  const bool same_kind =
      spec::python_name(c.op_name).has_value() == spec::python_name(c.baseline_op()).has_value();
  if (same_kind || c.config.value("build", Json()).empty()) return std::nullopt;
  spec::Case baseline = c;
  baseline.op_name = c.variant->baseline_op;
  baseline.key = c.variant->baseline_key;
  baseline.variant.reset();
  baseline.settings = {};
  return baseline;
}

void copy_weights(std::vector<at::Tensor> baseline, const std::vector<at::Tensor>& variant) {
  const c10::NoGradGuard no_grad;
  for (const at::Tensor& weight : variant) {
    const auto source = std::ranges::find_if(baseline, [&](const at::Tensor& other) {
      return weight.is_floating_point() && other.is_floating_point() && other.sizes() == weight.sizes();
    });
    if (source == baseline.end()) continue;
    weight.copy_(*source);
    baseline.erase(source);
  }
}

}  // namespace opbench::ops
