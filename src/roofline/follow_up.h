#pragma once

#include <memory>

#include "sweep/follow_up.h"

namespace opbench::roofline {

/// Gives each row the limits of its passes, and the result file a line for each probe behind them.
std::unique_ptr<sweep::FollowUp> follow_up();

}  // namespace opbench::roofline
