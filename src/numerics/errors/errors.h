#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "numerics/errors/number_format.h"

namespace opbench::numerics {

/// One of two tensors, by itself. `max` and `mean` are of its finite values, and empty if it has none.
struct Side {
  std::optional<double> max, mean;
  std::int64_t nan = 0, inf = 0;
};

/// The size of a difference, and that of the reference.
struct Norms {
  double max_abs = 0;
  double rmse = 0;
  double reference_rms = 0;
  double reference_max_abs = 0;
};

/// How a tensor differs from a reference. Errors are over the places where both are finite.
struct Errors : Norms {
  std::int64_t finite = 0;            ///< Places where both are finite.
  std::int64_t unlike_nonfinite = 0;  ///< Places where one is NaN or infinite and the other is not the same.
  /// Of the other places, where some hold a mask such as -1e9 that would hide any error beside it.
  std::optional<Norms> unmasked;
  std::optional<double> relative;       ///< In norm. Empty if only the reference is all zeros.
  std::optional<double> mean_relative;  ///< Over the places where the reference is not zero.
  std::optional<double> cosine;         ///< 1 if both are all zeros, empty if just one is.
  Side reference, actual;
};

/// Compares two tensors piece by piece, in any order and in constant memory.
class ErrorSums {
 public:
  /// Both must be real, or both complex.
  ErrorSums(const NumberFormat& reference, const NumberFormat& actual)
      : reference_(reference), actual_(actual) {}

  /// Takes the same `elements` of each.
  void add(const std::byte* reference, const std::byte* actual, std::size_t elements);
  Errors errors() const;

  /// Running totals. The range of a long double holds the square of any double.
  struct Totals {
    struct OneSide {
      long double sum = 0, squares = 0;
      double max = -std::numeric_limits<double>::infinity();
      std::int64_t finite = 0, nan = 0, inf = 0;
    } reference, actual;
    long double products = 0, squared_errors = 0, relative_errors = 0;
    double max_error = 0, reference_max_abs = 0;
    std::int64_t finite = 0, nonzero = 0, unlike_nonfinite = 0;
  };

 private:
  void add_unmasked(double* reference, double* actual, std::size_t count);

  const NumberFormat& reference_;
  const NumberFormat& actual_;
  Totals totals_;
  std::optional<Totals> unmasked_;                               ///< From the first mask value on.
  double least_mask_ = std::numeric_limits<double>::infinity();  ///< In magnitude.
};

}  // namespace opbench::numerics
