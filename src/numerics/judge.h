#pragma once

#include <functional>
#include <optional>

#include "numerics/check.h"

// Decides whether a difference from the reference is a fault or rounding.
//
// Each tensor is first held to the tolerance of its dtype (tolerance.h). Cancellation, depth and kinks, such
// as ReLU's or a tie in a maximum, magnify rounding by a factor that no formula gives, so a tensor that
// misses gets a second hearing. The case runs twice more in float64, with its inputs moved by a rounding
// error, one way and then the other. The distance between those two results, the spread, is what rounding
// alone can do, and is added to the allowance. An error that the spread explains is accepted while it is
// small. Beyond that the tensor is "not checked", since a fault could hide in it.
//
// --rtol turns the second hearing off, and --atol the allowance for gradients that are zero in theory.
namespace opbench::numerics {

/// The case in float64, with each input off by up to `amount` of itself, as `draw` decides. Nothing if it
/// cannot be run.
using Perturbed = std::function<std::optional<Evaluated>(double amount, std::uint64_t draw)>;

/// Holds the outputs and gradients of `actual` to those of `reference`. `perturbed` is called only if some
/// tensor is outside its default tolerance, to see whether rounding alone could have put it there.
Check judge(const Evaluated& reference, const Evaluated& actual, const ToleranceFlags& flags,
            const Perturbed& perturbed);

}  // namespace opbench::numerics
