#pragma once

#include "client/worker.h"
#include "numerics/evaluation.h"
#include "numerics/tolerance.h"
#include "results/follow_ups.h"

namespace opbench::numerics {

using results::Check;
using results::CheckOutcome;
using results::TensorCheck;

/// A case, and where and how it runs.
struct Subject {
  client::Worker& worker;
  const spec::Case& c;
  const protocol::Settings& settings;
};

/// Holds `actual`, an evaluation of `subject`, to the same case in float64 on the CPU.
Check check_against_float64(const Subject& subject, const Evaluated& actual, const ToleranceFlags& flags);

/// Runs each side once and holds B to A. Throws RequestError if a side fails.
Check check_sides(const Subject& a, const Subject& b, const ToleranceFlags& flags);

}  // namespace opbench::numerics
