#pragma once

#include <string>
#include <vector>

#include "numerics/check/standard.h"

// How --check looks for a fault in one case.
//
// One comparison on one input passes many wrong kernels: a copy is ReLU on [0, 1), and a kernel may work only
// when it is not timed. So a case gets several *trials*, and the first that it fails is its mismatch:
//
// 1. Its first call, on the values that the config and the flags give.
// 2. The next draw, after a call on others in the same tensors.
// 3. Some of the calls that were timed (worker/check/spot_checker.h). Their draws make their inputs again.
// 4. Each other distribution in the operator's domain, where the config gave no fill.
//
// In each, its results are held to the standard's (standard.h, judge.h), it must leave its inputs alone
// unless it is known to write them, and its outputs must be plain tensors that are complete when it returns.
namespace opbench::numerics {

/// A case to check.
struct Suspect {
  CaseInWorker runner;
  std::vector<protocol::TimedCalls> kept;  ///< From each time that it was timed.
};

struct Checked {
  Check check;
  std::string error;  ///< Why it could not be run, if so. `check` then says nothing.
  /// Of a mismatch: what to add to the command to meet it again.
  std::vector<std::string> rerun_flags;
};

/// Throws client::RequestError if the suspect cannot be run, or files find no room.
Checked check_against(Standard& standard, const Suspect& suspect, const ToleranceFlags& flags);

}  // namespace opbench::numerics
