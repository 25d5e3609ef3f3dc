#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace opbench::cli {

/// -h is brief, and --help full.
enum class HelpLength { brief, full };

/// Examples, the common flags and then, in full, all other flags by group. It fits 80 columns.
std::string help_text(const CLI::App& command, HelpLength length);

}  // namespace opbench::cli
