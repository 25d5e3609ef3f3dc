opbench_library(profilers FOLDERS batches explain kernels tools traces PUBLIC opbench_sweep opbench_report opbench_trace
                PRIVATE spdlog::spdlog fmt::fmt)

# Each tools/NAME.cpp defines `Tool NAME()`. Listing them here makes a new profiler one new file.
file(GLOB tools RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tools CONFIGURE_DEPENDS tools/*.cpp)
list(TRANSFORM tools REPLACE "[.]cpp$" "()")
list(JOIN tools ", " tools)
file(CONFIGURE OUTPUT all_tools.cpp CONTENT [[
#include "profilers/tool.h"
namespace opbench::profilers {
Tool @tools@;
std::vector<Tool> all_tools() { return {@tools@}; }
}
]])
target_sources(opbench_profilers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/all_tools.cpp)
