#pragma once

#include <vector>

#include "os/output.h"
#include "protocol/capture.h"

namespace opbench::profilers {

/// Writes what `opbench-worker FILE` runs, from any folder. Commits the output.
void write_batch(os::Output& output, protocol::WorkerSetup setup,
                 const std::vector<protocol::Profile>& requests);

}  // namespace opbench::profilers
