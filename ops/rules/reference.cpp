#include "ops/rules/reference.h"

#include <ATen/ops/scalar_tensor.h>

#include <algorithm>
#include <limits>

#include "runtime/inputs/dtype.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::ops {

void keep_meaning_in_float64(const std::string& op, NamedValues& values) {
  const auto* const first = values.items.empty() ? nullptr : as<spec::Tensor>(values.items[0].second);
  if (first == nullptr) return;
  const auto dtype = c10::toRealValueType(inputs::dtype_named(first->dtype));
  if (!c10::isFloatingType(dtype) || dtype == c10::kDouble) return;

  const auto is_one_of = [&](std::string_view names) {
    return std::ranges::any_of(text::split(names, ' '), [&](const std::string& name) {
      return op == "aten::" + name || op == "aten::" + name + '_';
    });
  };
  const auto by_default = [&](std::string_view name, double value) {
    if (!values.given(name)) values.set(name, {value});
  };
  if (is_one_of("nextafter") || (is_one_of("view view_copy") && values.given("dtype"))) {
    throw InputError("what it computes depends on the dtype");
  } else if (is_one_of("rms_norm _fused_rms_norm")) {
    by_default("eps", std::numeric_limits<float>::epsilon());
  } else if (is_one_of("nan_to_num")) {
    const at::Tensor infinity = at::scalar_tensor(std::numeric_limits<double>::infinity(), dtype);
    by_default("posinf", infinity.nan_to_num().item<double>());
    by_default("neginf", -infinity.nan_to_num().item<double>());
  } else if (is_one_of("eq ne lt le gt ge not_equal less less_equal greater greater_equal isin")) {
    if (auto* const number = as<double>(values.items.at(1).second))
      *number = at::scalar_tensor(*number, c10::kDouble).to(dtype).item<double>();
  }
}

}  // namespace opbench::ops
