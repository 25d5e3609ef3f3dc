#pragma once

#include <filesystem>
#include <memory>

#include "numerics/tolerance.h"
#include "sweep/follow_up.h"

namespace opbench::numerics {

struct TensorPassOptions {
  bool check = false;
  ToleranceFlags tolerance;
  std::filesystem::path dump;  ///< Empty: none.
};

/// Runs each timed case once more, to check its tensors, to dump them, or both.
std::unique_ptr<sweep::FollowUp> tensor_pass(TensorPassOptions options);

}  // namespace opbench::numerics
