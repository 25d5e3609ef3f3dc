#pragma once

#include <cstddef>
#include <string>

#include "text/json.h"

namespace opbench::protocol {

/// Asks a worker to keep a random few of the calls that it times, for --check to judge afterwards. It leaves
/// them in `folder`, as evaluation.h describes.
struct SpotChecks {
  std::string folder;
  std::size_t calls = 0;  ///< Of each pass.
};
OPBENCH_JSON_FIELDS(SpotChecks, folder, calls)

}  // namespace opbench::protocol
