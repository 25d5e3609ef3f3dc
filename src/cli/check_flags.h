#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "numerics/errors/tolerance.h"

namespace opbench::cli {

/// --rtol and --atol.
void add_tolerance_flags(CLI::App& command, numerics::ToleranceFlags& flags);

/// The command that the user gave, less the flags that choose cases, write files or start profilers.
std::vector<std::string> command_to_repeat(const CLI::App& command);

}  // namespace opbench::cli
