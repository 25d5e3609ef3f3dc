#pragma once

#include <optional>
#include <string>

#include "numerics/errors/errors.h"
#include "numerics/errors/number_format.h"

// How far a right kernel may be from an exact result.
//
// Comparing each element with a relative tolerance fails on right kernels: an element that is small by
// cancellation carries the rounding of the large terms that made it. So errors are measured against the size
// of the whole tensor, and the allowance follows from the two places where a kernel rounds:
//
//   storing  The result is rounded to its dtype, which costs about that dtype's epsilon.
//   summing  Sums are kept in float32 or finer. Their K rounding errors have either sign, so they grow as the
//            root of K, and not as K.
//
// That holds for well-conditioned operators. For the others, judge.h measures what rounding does.
namespace opbench::numerics {

/// What the user set. Each takes the place of its default.
struct ToleranceFlags {
  std::optional<double> rtol, atol;
};

/// Bounds the error in norm. That alone would let one wrong element in a million through, so the largest
/// error is bounded too.
struct Tolerance {
  /// The worst of many rounding errors is a few times their root mean square.
  static constexpr double worst_to_typical = 4;

  double rtol = 0, atol = 0;

  double allowed_rmse(const Norms& errors) const { return atol + rtol * errors.reference_rms; }
  double allowed_max_abs(const Norms& errors) const {
    return atol + worst_to_typical * rtol * errors.reference_max_abs;
  }
};

/// For numbers rounded to `dtype`, each the sum of `terms` terms. Integers must be equal.
Tolerance tolerance_for(const NumberFormat& dtype, double terms, const ToleranceFlags& flags = {});

/// Why `errors` is not within `tolerance`, or nothing if it is. Like NaNs and infinities are equal.
std::optional<std::string> violation(const Errors& errors, const Tolerance& tolerance);

}  // namespace opbench::numerics
