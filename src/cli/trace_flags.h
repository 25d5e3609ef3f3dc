#pragma once

#include <string>

#include "cli/commands.h"
#include "trace/link/link.h"
#include "trace/read/load.h"

namespace opbench::cli {

// Flags of the commands that read traces. What they are given must outlive the parse.

/// --ranks, --max-size. It also sends the reader's warnings to the log.
void add_load_flags(CLI::App& command, trace::LoadOptions& options);
/// `step` holds the default.
void add_step_flag(CLI::App& command, std::string& step);
void add_occurrence_flag(CLI::App& command, trace::LinkOptions& options);

/// Adds `info`, `summary` and `compare` to the `trace` command.
void add_trace_tables(CLI::App& trace);

}  // namespace opbench::cli
