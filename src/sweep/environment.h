#pragma once

#include "client/worker.h"
#include "results/header.h"

namespace opbench::sweep {

/// The variables of a worker's environment that choose its kernels, threads or allocator, and so its times.
results::Environment kernel_environment(const client::WorkerOptions& worker);

}  // namespace opbench::sweep
