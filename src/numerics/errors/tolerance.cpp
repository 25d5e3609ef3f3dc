#include "numerics/errors/tolerance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "text/plural.h"

namespace opbench::numerics {
namespace {

/// In epsilons of the accumulator. Functions such as exp are a few units in the last place off, even alone.
constexpr double function_error = 16;
/// Caps the allowance for very long sums at 0.1% in float32, so that a real fault stays in sight.
constexpr double most_summing_error = 8192;
/// In epsilons of the result's dtype. For a float8, two would be half of its value.
constexpr double storing_error = 2, float8_storing_error = 1;

std::optional<std::string> excess(const Norms& errors, const Tolerance& tolerance) {
  if (errors.rmse > tolerance.allowed_rmse(errors)) {
    if (errors.reference_rms == 0)
      return fmt::format("differs by up to {:.3g} from all zeros", errors.max_abs);
    return fmt::format("relative error {:.3g} is over {:.3g}", errors.rmse / errors.reference_rms,
                       tolerance.allowed_rmse(errors) / errors.reference_rms);
  }
  if (errors.max_abs > tolerance.allowed_max_abs(errors)) {
    return fmt::format("largest difference {:.3g} is over {:.3g}", errors.max_abs,
                       tolerance.allowed_max_abs(errors));
  }
  return std::nullopt;
}

}  // namespace

Tolerance tolerance_for(const NumberFormat& dtype, double terms, const ToleranceFlags& flags) {
  const double accumulator = std::min<double>(dtype.epsilon, std::numeric_limits<float>::epsilon());
  const double summing = accumulator * std::min(function_error + std::sqrt(terms), most_summing_error);
  const double storing = (dtype.width == 1 ? float8_storing_error : storing_error) * dtype.epsilon;
  return {flags.rtol.value_or(storing + summing), flags.atol.value_or(dtype.smallest)};
}

std::optional<std::string> violation(const Errors& errors, const Tolerance& tolerance) {
  if (errors.unlike_nonfinite > 0) {
    return fmt::format("{} NaN or infinite on one side and not the same on the other{}",
                       text::counted(errors.unlike_nonfinite, "value is", "values are"),
                       errors.actual.inf > errors.reference.inf ? ", as after an overflow" : "");
  }
  if (auto reason = excess(errors, tolerance)) return reason;
  const auto reason = errors.unmasked ? excess(*errors.unmasked, tolerance) : std::nullopt;
  return reason ? std::optional("beside its mask values, " + *reason) : std::nullopt;
}

}  // namespace opbench::numerics
