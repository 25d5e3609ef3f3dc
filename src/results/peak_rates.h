#pragma once

#include <vector>

#include "protocol/measurement.h"
#include "protocol/requests.h"

namespace opbench::results {

/// A warning for each pass whose FLOPs or bytes, over its median, are more than the device could do.
///
/// The limits come from the device's description, and cost no probe. They are upper bounds, well above what
/// kernels reach, so such a rate always means that the call skips work which was counted for it. `setup` and
/// `settings` are the run's.
std::vector<protocol::Warning> impossible_rates(const protocol::Measurement& measurement,
                                                const spec::Case& subject, const protocol::WorkerInfo& worker,
                                                const protocol::WorkerSetup& setup,
                                                const protocol::Settings& settings);

}  // namespace opbench::results
