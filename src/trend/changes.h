#pragma once

#include <vector>

#include "trend/steps.h"

// Tells a shift that all cases share from a case's own.
//
// A new machine or a new PyTorch moves every case at once, and a busy night does so for one run. Both show in
// the typical case's history, which is the median over the cases of how far each is from its own usual time.
// A step of that history is a shared shift if nearly all cases took it. Shared shifts and the jitter of
// single runs are then taken out of every case, and the steps that remain are its own. A step that only many
// cases took, even half of them, is each one's own.
namespace opbench::trend {

struct Changes {
  std::vector<Step> shared;
  struct OfCase {
    std::vector<Step> own;       ///< Each beyond any shared shift at the same run.
    std::vector<double> levels;  ///< For each point: the fitted level, with the shared shifts.
    bool ends_slower = false;    ///< Whether its latest change, its own or a shared one, is a slowdown.
  };
  std::vector<OfCase> cases;
};

/// `threshold` is the smallest change that matters: 0.02 for 2%.
Changes find_changes(const std::vector<Series>& cases, double threshold);

}  // namespace opbench::trend
