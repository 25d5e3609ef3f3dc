#pragma once

#include <string_view>

namespace opbench::inputs {

/// Throws if this process cannot have `bytes` more of host memory. Linux grants such a request, and then
/// swaps or kills the process as the pages are written.
void require_memory(double bytes, std::string_view what);

}  // namespace opbench::inputs
