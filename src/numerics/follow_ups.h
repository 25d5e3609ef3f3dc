#pragma once

#include <filesystem>

#include "numerics/referee.h"
#include "sweep/follow_up.h"

namespace opbench::numerics {

struct TensorOptions {
  bool check = false;
  CheckOptions checking;
  std::filesystem::path dump;  ///< Empty: none.
};

/// Adds those that run each timed case again: to check its tensors, to dump them, or both.
void add_follow_ups(const TensorOptions& options, sweep::FollowUps& follow_ups);

}  // namespace opbench::numerics
