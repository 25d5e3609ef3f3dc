#include "numerics/check/judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace opbench::numerics {
namespace {

using protocol::Pass;
using protocol::TensorFile;

/// A gradient this much smaller than the others, in float64, is zero in exact arithmetic.
constexpr double vanishing_share = 1e-12;
/// One random perturbation may miss a kink that the run crossed.
constexpr std::uint64_t perturbation_attempts = 3;
/// In epsilons. Kernels in 16 bits compute in float32 and round once; the others round at every step.
constexpr double half_perturbation = 1, full_perturbation = 16;
/// The spread is one sample, and a right kernel's error another.
constexpr double spread_margin = 2;

/// The largest relative error that a spread can excuse: 0.35% in float32, and 25% in 16 bits.
double most_excusable(const NumberFormat& working) { return std::min(10 * std::sqrt(working.epsilon), 0.25); }

/// A tensor on its way to a verdict.
struct Judged {
  TensorCheck check;
  Pass pass = Pass::forward;
  std::optional<Errors> errors;
  Tolerance tolerance;

  void rule(CheckOutcome verdict, std::optional<std::string> reason) {
    check.verdict = verdict;
    check.reason = std::move(reason);
  }
  void apply_tolerance() {
    auto reason = violation(*errors, tolerance);
    const CheckOutcome verdict = reason ? CheckOutcome::mismatch : CheckOutcome::passed;
    rule(verdict, std::move(reason));
    check.rtol = tolerance.rtol;
  }
  /// A NaN or a wrong shape is never a matter of rounding.
  bool is_too_far() const {
    return check.verdict == CheckOutcome::mismatch && errors && errors->unlike_nonfinite == 0;
  }
};

/// The coarsest arithmetic of either run. TF32 has the ten bits of a float16.
NumberFormat working_format(const Evaluated& reference, const Evaluated& actual) {
  NumberFormat dtype = *find_format("float64");
  for (const Evaluated* run : {&reference, &actual}) {
    const bool tf32 = run->tf32 && run->precision == "float32";
    if (const NumberFormat* own = find_format(tf32 ? "float16" : run->precision))
      dtype = coarser(dtype, *own);
  }
  return dtype;
}

bool are_comparable(const TensorFile& a, const TensorFile& b) {
  const NumberFormat* dtype_a = find_format(a.dtype);
  const NumberFormat* dtype_b = find_format(b.dtype);
  return dtype_a != nullptr && dtype_b != nullptr && dtype_a->parts == dtype_b->parts && a.shape == b.shape;
}

Judged judge_tensor(const TensorFile& reference, const TensorFile& actual, const NumberFormat& working,
                    const ToleranceFlags& flags) {
  Judged judged{.check = {.name = actual.name}, .pass = *actual.pass};
  if (find_format(reference.dtype) == nullptr || find_format(actual.dtype) == nullptr) {
    judged.rule(CheckOutcome::not_checked, "its dtype cannot be read as numbers");
    return judged;
  }
  if (!are_comparable(reference, actual)) {
    judged.rule(CheckOutcome::mismatch, fmt::format("it is {}{} against {}{}", actual.dtype, actual.shape,
                                                    reference.dtype, reference.shape));
    return judged;
  }
  const Errors& errors = judged.errors.emplace(errors_between(reference, actual));
  const NumberFormat own = coarser(*find_format(reference.dtype), *find_format(actual.dtype));
  judged.tolerance = tolerance_for(own.epsilon == 0 ? own : coarser(own, working), actual.terms, flags);
  // Only its own dtype can make a value underflow.
  judged.tolerance.atol = flags.atol.value_or(own.smallest);
  judged.apply_tolerance();
  judged.check.nan = errors.actual.nan;
  judged.check.inf = errors.actual.inf;
  if (errors.finite > 0) {
    judged.check.max_abs_error = errors.max_abs;
    judged.check.relative_error = errors.relative;
    judged.check.cosine = errors.cosine;
  } else if (judged.check.verdict == CheckOutcome::passed) {
    judged.rule(CheckOutcome::not_checked, "it has no finite value");
  }
  return judged;
}

std::vector<Judged> judge_tensors(const Evaluated& reference, const Evaluated& actual,
                                  const NumberFormat& working, const ToleranceFlags& flags) {
  std::vector<Judged> all;
  const auto lacking = [&](const TensorFile& tensor, const char* reason) {
    all.push_back({.check = {tensor.name, CheckOutcome::mismatch, reason}, .pass = *tensor.pass});
  };
  for (const TensorFile& tensor : actual.tensors) {
    const TensorFile* other = reference.find(tensor.name);
    if (!tensor.pass || tensor.unspecified || (other != nullptr && other->unspecified)) continue;
    if (other == nullptr) {
      lacking(tensor, "the reference has no such tensor");
    } else if (element_count(tensor) > 0 || tensor.shape != other->shape) {
      all.push_back(judge_tensor(*other, tensor, working, flags));
    }
  }
  for (const TensorFile& tensor : reference.tensors) {
    if (tensor.pass && !tensor.unspecified && actual.find(tensor.name) == nullptr) {
      lacking(tensor, "only the reference has it");
    }
  }
  return all;
}

/// Some gradients are zero in exact arithmetic, as that of a bias before a batch norm. What is left of
/// them is the rounding of terms as large as the other gradients, so it is held to the size of those.
void allow_for_vanishing_gradients(std::vector<Judged>& all) {
  double scale = 0;
  for (const Judged& each : all) {
    if (each.pass == Pass::backward && each.errors) scale = std::max(scale, each.errors->reference_rms);
  }
  for (Judged& each : all) {
    if (each.pass != Pass::backward || !each.is_too_far() ||
        each.errors->reference_rms > vanishing_share * scale)
      continue;
    each.tolerance.atol += each.tolerance.rtol * scale;
    each.apply_tolerance();
    each.check.relative_error = each.check.cosine = std::nullopt;
  }
}

/// Other values can saturate a function or cancel a sum, as 20 does the gradient of tanh, 1 - tanh². What is
/// left has the rounding of the terms, so it is held to the result's usual size, though to no more than 1.
/// They can also make a result far larger than those for which the user chose an --atol, which then grows
/// with it.
void allow_for_other_sizes(std::vector<Judged>& all, const std::map<std::string, double>& usual_sizes,
                           const ToleranceFlags& flags) {
  for (Judged& each : all) {
    const auto usual = usual_sizes.find(each.check.name);
    if (!each.is_too_far() || usual == usual_sizes.end()) continue;
    const double size = each.errors->reference_rms;
    if (!flags.atol) {
      each.tolerance.atol += each.tolerance.rtol * std::max(std::min(usual->second, 1.0) - size, 0.0);
    } else if (usual->second > 0) {
      each.tolerance.atol *= std::max(size / usual->second, 1.0);
    }
    each.apply_tolerance();
  }
}

struct Excuse {
  CheckOutcome verdict;
  double rtol = 0;
};

/// What is left of an error, given the `spread` that rounding alone causes. It passes up to the share `most`.
Excuse excuse_for(const Norms& errors, const Norms& spread, const Tolerance& tolerance, double most) {
  const double allowed = tolerance.allowed_rmse(errors) + spread_margin * spread.rmse;
  const double limit = most * errors.reference_rms;
  const bool no_outlier =
      errors.max_abs <= tolerance.allowed_max_abs(errors) + spread_margin * spread.max_abs;
  // Where all of a tensor is unstable, which of its elements moves most is chance.
  if (errors.rmse > allowed || !(no_outlier || spread.rmse > limit)) return {CheckOutcome::mismatch};
  if (!no_outlier || errors.rmse > limit) return {CheckOutcome::not_checked};
  return {CheckOutcome::passed,
          errors.reference_rms > 0 ? std::min(allowed, limit) / errors.reference_rms : 0};
}

/// Passes a tensor whose error the `spread` explains, or leaves it unchecked for the reason `unstable`.
void excuse(Judged& judged, const Errors& spread, const NumberFormat& working, const char* unstable) {
  const double most = most_excusable(working);
  const Errors& errors = *judged.errors;
  const auto whole = excuse_for(errors, spread, judged.tolerance, most);
  const auto unmasked = errors.unmasked ? excuse_for(*errors.unmasked, spread.unmasked.value_or(Norms()),
                                                     judged.tolerance, most)
                                        : whole;
  if (whole.verdict == CheckOutcome::mismatch || unmasked.verdict == CheckOutcome::mismatch) return;
  if (whole.verdict == CheckOutcome::passed && unmasked.verdict == CheckOutcome::passed) {
    judged.rule(CheckOutcome::passed, std::nullopt);
    judged.check.rtol = unmasked.rtol;
  } else {
    judged.rule(CheckOutcome::not_checked, unstable);
  }
}

void allow_for_the_baseline(std::vector<Judged>& all, const Evaluated& reference, const Evaluated& actual,
                            const Allowances& allowances, const ToleranceFlags& flags) {
  const auto misses = [](const Judged& each) {
    return each.errors && each.check.verdict == CheckOutcome::mismatch;
  };
  if (!allowances.baseline || std::ranges::none_of(all, misses)) return;
  const auto baseline = allowances.baseline();
  for (Judged& each : all) {
    const TensorFile* own = actual.find(each.check.name);
    const TensorFile* other = baseline ? baseline->find(each.check.name) : nullptr;
    if (!misses(each) || other == nullptr || !are_comparable(*other, *own)) continue;
    const Errors its_errors = errors_between(*reference.find(each.check.name), *other);
    if (!violation(errors_between(*other, *own), each.tolerance)) {
      each.rule(CheckOutcome::passed, std::nullopt);
    } else if (its_errors.unlike_nonfinite > 0 && each.errors->unlike_nonfinite > 0) {
      each.rule(CheckOutcome::not_checked, "the baseline too is NaN or infinite where the reference is not");
    } else if (each.is_too_far() && !flags.rtol) {
      excuse(each, its_errors, working_format(reference, actual),
             "the baseline is about as far from the reference");
    }
  }
}

void allow_for_conditioning(std::vector<Judged>& all, const NumberFormat& working,
                            const Allowances& allowances, std::uint64_t attempt) {
  if (!allowances.perturbed || std::ranges::none_of(all, &Judged::is_too_far)) return;
  const double amount = (working.width == 2 ? half_perturbation : full_perturbation) * working.epsilon;
  const auto up = allowances.perturbed(amount, attempt);
  const auto down = up ? allowances.perturbed(-amount, attempt) : std::nullopt;
  if (!down) return;
  for (Judged& each : all) {
    const TensorFile* high = up->find(each.check.name);
    const TensorFile* low = down->find(each.check.name);
    if (!each.is_too_far() || high == nullptr || low == nullptr || !are_comparable(*high, *low)) continue;
    excuse(each, errors_between(*high, *low), working,
           "rounding its inputs moves it as far as it is from the reference");
  }
}

/// A case passes if nothing mismatches and, in each pass, at least half of the tensors could be judged.
void conclude(const std::vector<Judged>& all, Check& check) {
  const auto first = [&](CheckOutcome verdict) {
    return std::ranges::find(check.tensors, verdict, &TensorCheck::verdict);
  };
  if (const auto wrong = first(CheckOutcome::mismatch); wrong != check.tensors.end()) {
    check.verdict = CheckOutcome::mismatch;
    check.reason = wrong->name + ": " + *wrong->reason;
    return;
  }
  int margins[2] = {0, 0};
  for (const Judged& each : all) {
    margins[static_cast<int>(each.pass)] += each.check.verdict == CheckOutcome::passed ? 1 : -1;
  }
  if (!all.empty() && std::ranges::min(margins) >= 0) check.verdict = CheckOutcome::passed;
  if (all.empty()) check.reason = "it has no output with defined values";
  if (const auto open = first(CheckOutcome::not_checked); open != check.tensors.end()) {
    const auto count = std::ranges::count(check.tensors, CheckOutcome::not_checked, &TensorCheck::verdict);
    check.reason =
        fmt::format("{} of {} tensors not checked; {}: {}", count, all.size(), open->name, *open->reason);
  }
}

}  // namespace

Check judge(const Evaluated& reference, const Evaluated& actual, const ToleranceFlags& flags,
            const Allowances& allowances) {
  const NumberFormat working = working_format(reference, actual);
  std::vector<Judged> all = judge_tensors(reference, actual, working, flags);
  if (!flags.atol) allow_for_vanishing_gradients(all);
  allow_for_other_sizes(all, allowances.usual_sizes, flags);
  allow_for_the_baseline(all, reference, actual, allowances, flags);
  for (std::uint64_t attempt = 0; attempt < perturbation_attempts && !flags.rtol; ++attempt)
    allow_for_conditioning(all, working, allowances, attempt);

  Check check;
  for (const Judged& each : all) {
    const TensorCheck& tensor = check.tensors.emplace_back(each.check);
    if (!each.errors) continue;
    check.max_abs_error = std::max(check.max_abs_error, tensor.max_abs_error);
    check.relative_error = std::max(check.relative_error, tensor.relative_error);
    if (tensor.cosine) check.cosine = std::min(check.cosine.value_or(1), *tensor.cosine);
    check.nan = check.nan.value_or(0) + tensor.nan;
    check.inf = check.inf.value_or(0) + tensor.inf;
  }
  conclude(all, check);
  return check;
}

}  // namespace opbench::numerics
