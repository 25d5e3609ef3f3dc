#pragma once

#include <filesystem>
#include <vector>

#include "protocol/capture.h"

namespace opbench::profilers {

/// Writes what `opbench-worker FILE` runs, from any folder. Throws std::runtime_error.
void write_batch(const std::filesystem::path& file, protocol::Setup setup,
                 const std::vector<protocol::Profile>& requests);

}  // namespace opbench::profilers
