#pragma once

#include <vector>

#include "compare/comparison.h"
#include "compare/sides.h"
#include "numerics/tolerance.h"
#include "sweep/selection.h"

namespace opbench::compare {

struct LiveOptions {
  Both<client::WorkerOptions> workers;
  protocol::Settings settings;  ///< `warmup` counts for each allocation, and `iteration` for each turn.
  double threshold = 0.02;
  bool check = false;  ///< Whether to compare the sides' outputs too.
  numerics::ToleranceFlags tolerance;
};

/// Pairs two sweeps' cases by position. The selection goes by side A. Throws InputError.
std::vector<Both<spec::Case>> pair_cases(const spec::Sweep& a, const spec::Sweep& b,
                                         const sweep::Selection& selection);

/// Measures until each verdict is settled or out of time. Throws InputError before anything is timed.
Findings compare_live(const std::vector<Both<spec::Case>>& pairs, const LiveOptions& options);

}  // namespace opbench::compare
