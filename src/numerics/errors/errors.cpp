#include "numerics/errors/errors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "numerics/errors/vectorized.h"

namespace opbench::numerics {
namespace {

using Totals = ErrorSums::Totals;

/// Two blocks of doubles fit the first-level cache.
constexpr std::size_t block_size = 1024;

/// Adds a block in vector registers. Declines, and adds nothing, if a value is not finite or is too large
/// or too small to be squared in a double.
OPBENCH_VECTORIZED bool add_ordinary(const double* reference, const double* actual, std::size_t count,
                                     Totals& totals) {
  double sum_r = 0, sum_a = 0, squares_r = 0, squares_a = 0, products = 0, squared_errors = 0;
  double relative_errors = 0, nonzero = 0, max_error = 0, max_abs = 0;
  double max_r = reference[0], max_a = actual[0];
#pragma omp simd reduction(+ : sum_r, sum_a, squares_r, squares_a, products, squared_errors) \
    reduction(+ : relative_errors, nonzero) reduction(max : max_error, max_abs, max_r, max_a)
  for (std::size_t i = 0; i < count; ++i) {
    const double r = reference[i], a = actual[i];
    const double error = std::fabs(a - r), size = std::fabs(r);
    sum_r += r;
    sum_a += a;
    squares_r += r * r;
    squares_a += a * a;
    products += r * a;
    squared_errors += error * error;
    const double counts = size > 0 ? 1 : 0;
    relative_errors += counts * error / (size + (1 - counts));
    nonzero += counts;
    max_error = error > max_error ? error : max_error;
    max_abs = size > max_abs ? size : max_abs;
    max_r = r > max_r ? r : max_r;
    max_a = a > max_a ? a : max_a;
  }
  const auto underflows = [](double size) { return size > 0 && size < 1e-140; };
  if (!std::isfinite(squares_r + squares_a + squared_errors + relative_errors)) return false;
  if (underflows(max_abs) || underflows(max_error)) return false;

  const auto add_side = [count](Totals::OneSide& side, double sum, double squares, double max) {
    side.sum += sum;
    side.squares += squares;
    side.max = std::max(side.max, max);
    side.finite += static_cast<std::int64_t>(count);
  };
  add_side(totals.reference, sum_r, squares_r, max_r);
  add_side(totals.actual, sum_a, squares_a, max_a);
  totals.products += products;
  totals.squared_errors += squared_errors;
  totals.relative_errors += relative_errors;
  totals.max_error = std::max(totals.max_error, max_error);
  totals.reference_max_abs = std::max(totals.reference_max_abs, max_abs);
  totals.finite += static_cast<std::int64_t>(count);
  totals.nonzero += static_cast<std::int64_t>(nonzero);
  return true;
}

/// Whether `value` is finite.
bool tally(double value, Totals::OneSide& side) {
  if (!std::isfinite(value)) {
    ++(std::isnan(value) ? side.nan : side.inf);
    return false;
  }
  side.sum += value;
  side.max = std::max(side.max, value);
  ++side.finite;
  return true;
}

void add_any(double reference, double actual, Totals& totals) {
  const bool finite_reference = tally(reference, totals.reference);
  if (!tally(actual, totals.actual) || !finite_reference) {
    if (reference != actual && !(std::isnan(reference) && std::isnan(actual))) ++totals.unlike_nonfinite;
    return;
  }
  const long double r = reference, a = actual, error = std::abs(a - r);
  totals.reference.squares += r * r;
  totals.actual.squares += a * a;
  totals.products += r * a;
  totals.squared_errors += error * error;
  totals.max_error = std::max(totals.max_error, static_cast<double>(error));
  totals.reference_max_abs = std::max(totals.reference_max_abs, std::abs(reference));
  ++totals.finite;
  if (r == 0) return;
  totals.relative_errors += error / std::abs(r);
  ++totals.nonzero;
}

void add_block(const double* reference, const double* actual, std::size_t count, Totals& totals) {
  if (count == 0 || add_ordinary(reference, actual, count, totals)) return;
  for (std::size_t i = 0; i < count; ++i) add_any(reference[i], actual[i], totals);
}

/// The mildest mask in common use is -10,000, and a score may have been added to it.
constexpr double mildest_mask = -8192;
/// Large values are a mask only if they are this many times as large as all others.
constexpr double mask_clearance = 16;

bool may_be_mask(double value) {
  return value <= mildest_mask && value >= std::numeric_limits<double>::lowest();
}

OPBENCH_VECTORIZED bool may_hold_mask(const double* values, std::size_t count) {
  double found = 0;
#pragma omp simd reduction(+ : found)
  for (std::size_t i = 0; i < count; ++i) found += may_be_mask(values[i]) ? 1 : 0;
  return found > 0;
}

Norms norms_of(const Totals& t) {
  if (t.finite == 0) return {};
  return {.max_abs = t.max_error,
          .rmse = static_cast<double>(std::sqrt(t.squared_errors / t.finite)),
          .reference_rms = static_cast<double>(std::sqrt(t.reference.squares / t.finite)),
          .reference_max_abs = t.reference_max_abs};
}

/// A double cannot tell large 64-bit integers apart.
template <typename Integer>
void add_hidden_differences(const std::byte* reference, const std::byte* actual, std::size_t count,
                            Totals& totals) {
  for (std::size_t i = 0; i < count; ++i) {
    Integer r = 0, a = 0;
    std::memcpy(&r, reference + i * sizeof r, sizeof r);
    std::memcpy(&a, actual + i * sizeof a, sizeof a);
    if (r == a || static_cast<double>(r) != static_cast<double>(a)) continue;
    const auto error = static_cast<double>(std::max(r, a) - std::min(r, a));
    totals.squared_errors += error * error;
    totals.max_error = std::max(totals.max_error, error);
  }
}

Side side_of(const Totals::OneSide& totals) {
  Side side{.nan = totals.nan, .inf = totals.inf};
  if (totals.finite > 0) {
    side.max = totals.max;
    side.mean = static_cast<double>(totals.sum / totals.finite);
  }
  return side;
}

}  // namespace

void ErrorSums::add_unmasked(double* reference, double* actual, std::size_t count) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double r = reference[i], a = actual[i];
    const bool masked = may_be_mask(r);
    if (masked) least_mask_ = std::min(least_mask_, -r);
    if (masked && a <= r / 2) continue;
    // A mask that only the reference has is an error, and still no part of the scale.
    reference[kept] = masked ? 0 : r;
    actual[kept++] = masked ? a - r : a;
  }
  add_block(reference, actual, kept, *unmasked_);
}

void ErrorSums::add(const std::byte* reference, const std::byte* actual, std::size_t elements) {
  const std::size_t numbers = elements * reference_.parts;
  alignas(64) std::array<double, block_size> r, a;
  for (std::size_t done = 0; done < numbers; done += block_size) {
    const std::size_t count = std::min(block_size, numbers - done);
    reference_.decode(reference + done * reference_.width, std::span(r).first(count));
    actual_.decode(actual + done * actual_.width, std::span(a).first(count));
    if (!unmasked_ && may_hold_mask(r.data(), count)) unmasked_ = totals_;
    add_block(r.data(), a.data(), count, totals_);
    if (unmasked_) add_unmasked(r.data(), a.data(), count);
  }
  if (reference_.name != actual_.name) return;
  if (reference_.name == "int64") add_hidden_differences<std::int64_t>(reference, actual, numbers, totals_);
  if (reference_.name == "uint64") add_hidden_differences<std::uint64_t>(reference, actual, numbers, totals_);
}

Errors ErrorSums::errors() const {
  const Totals& t = totals_;
  Errors errors{norms_of(t), t.finite, t.unlike_nonfinite};
  errors.reference = side_of(t.reference);
  errors.actual = side_of(t.actual);
  if (unmasked_ && mask_clearance * unmasked_->reference_max_abs < least_mask_)
    errors.unmasked = norms_of(*unmasked_);
  if (t.finite == 0) return errors;
  if (t.squared_errors == 0) {
    errors.relative = errors.mean_relative = 0;
    errors.cosine = 1;
    return errors;
  }
  if (t.reference.squares == 0) return errors;
  errors.relative = static_cast<double>(std::sqrt(t.squared_errors / t.reference.squares));
  errors.mean_relative = static_cast<double>(t.relative_errors / t.nonzero);
  if (t.actual.squares > 0) {
    const long double cosine = t.products / std::sqrt(t.reference.squares * t.actual.squares);
    errors.cosine = std::clamp(static_cast<double>(cosine), -1.0, 1.0);
  }
  return errors;
}

}  // namespace opbench::numerics
