#pragma once

#include <filesystem>
#include <vector>

#include "client/worker.h"
#include "protocol/self_test.h"

namespace opbench::sweep {

/// What would make timings noisy on this host. `root` is where /proc and /sys are.
std::vector<protocol::Finding> diagnose_host(const std::filesystem::path& root = "/");

/// libtorch, its devices and, if asked, the self-test. Throws InputError if the worker cannot start.
std::vector<protocol::Finding> diagnose_worker(const client::WorkerOptions& options, bool self_test);

}  // namespace opbench::sweep
