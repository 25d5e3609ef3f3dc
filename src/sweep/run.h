#pragma once

#include "sweep/follow_up.h"
#include "sweep/outcome.h"

namespace opbench::sweep {

/// Runs a sweep into its result file. Throws InputError, and then nothing ran and no file was made.
Outcome run(const spec::Sweep& sweep, const Options& options, const FollowUps& follow_ups);

}  // namespace opbench::sweep
