#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "numerics/errors/evaluation.h"
#include "numerics/errors/tolerance.h"
#include "results/follow_ups.h"

// Decides whether a difference from the reference is a fault or rounding.
//
// Each tensor is first held to the tolerance of its dtype (tolerance.h). Cancellation, depth and kinks, such
// as ReLU's or a tie in a maximum, magnify rounding by a factor that no formula gives, so a tensor that
// misses gets a second hearing. The case runs twice more in float64, with its inputs moved by a rounding
// error, one way and then the other. The distance between those two results, the spread, is what rounding
// alone can do, and is added to the allowance. An error that the spread explains is accepted while it is
// small. Beyond that the tensor is "not checked", since a fault could hide in it.
//
// Where there is a baseline, it is heard first, in its own dtype. A chain of operators rounds at every step,
// and a side that agrees with the baseline, or is about as near to the reference, is as right as the baseline
// is.
//
// --rtol turns off all but the agreement with the baseline, and --atol the allowances for results that
// vanish.
namespace opbench::numerics {

using results::Check;
using results::CheckOutcome;
using results::TensorCheck;

/// What tells rounding from a fault. The functions may be empty, and give nothing where the case cannot be
/// run. They are called only if some tensor is outside its default tolerance.
struct Allowances {
  /// The reference, with each input off by up to `amount` of itself, as `attempt` decides.
  std::function<std::optional<Evaluated>(double amount, std::uint64_t attempt)> perturbed;
  /// The baseline on the same input, in its own dtype.
  std::function<std::optional<Evaluated>()> baseline;
  /// The root mean square of each result on the case's first input, where this is another.
  std::map<std::string, double> usual_sizes;
};

/// Holds the outputs and gradients of `actual` to those of `reference`.
Check judge(const Evaluated& reference, const Evaluated& actual, const ToleranceFlags& flags,
            const Allowances& allowances);

}  // namespace opbench::numerics
