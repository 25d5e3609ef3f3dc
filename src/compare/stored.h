#pragma once

#include <vector>

#include "compare/comparison.h"
#include "results/cases.h"

namespace opbench::compare {

struct StoredOptions {
  double threshold = 0.02;
  double run_noise = 0.25;  ///< How far apart two runs of the same code may be, where no repeats tell.
  protocol::Clock metric = protocol::Clock::automatic;
};

/// Pairs the cases of two result files by key. Neither side is empty.
Findings compare_stored(const std::vector<results::CaseRuns>& a, const std::vector<results::CaseRuns>& b,
                        const StoredOptions& options);

}  // namespace opbench::compare
