#pragma once

#include <vector>

#include "compare/comparison.h"
#include "results/cases.h"

namespace opbench::compare {

struct FileOptions {
  double threshold = 0.02;
  double run_noise = 0.25;  ///< How far apart two runs of the same code may be, where no repeats tell.
  protocol::Clock metric = protocol::Clock::automatic;
};

/// Pairs the cases of two result files by key. Neither side is empty.
ComparisonReport compare_files(const std::vector<results::CaseRuns>& a,
                               const std::vector<results::CaseRuns>& b, const FileOptions& options);

/// Throws InputError if nothing was compared, since such a gate must not pass.
void require_a_common_case(const ComparisonReport& found);

}  // namespace opbench::compare
