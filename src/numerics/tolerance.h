#pragma once

#include <optional>
#include <string>

#include "numerics/dtype.h"
#include "numerics/errors.h"
#include "text/json.h"

namespace opbench::numerics {

/// What the user set. Each takes the place of its default.
struct ToleranceFlags {
  std::optional<double> rtol, atol;
};
OPBENCH_JSON_FIELDS(ToleranceFlags, rtol, atol)

/// Bounds the error in norm: rmse <= atol + rtol * reference_rms. That would let one wrong element in a
/// million through, so also max_abs <= atol + 4 * rtol * reference_max_abs.
struct Tolerance {
  double rtol = 0, atol = 0;

  double allowed_rmse(const Norms& errors) const { return atol + rtol * errors.reference_rms; }
  double allowed_max_abs(const Norms& errors) const { return atol + 4 * rtol * errors.reference_max_abs; }
};

/// For numbers rounded to `dtype`, each the sum of `terms` terms. Integers must be equal.
Tolerance tolerance_for(const Dtype& dtype, double terms, const ToleranceFlags& flags = {});

/// Why `errors` is not within `tolerance`, or nothing if it is. Like NaNs and infinities are equal.
std::optional<std::string> violation(const Errors& errors, const Tolerance& tolerance);

}  // namespace opbench::numerics
