#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "profilers/tool.h"
#include "protocol/self_test.h"

namespace opbench::profilers {

struct ToolStatus {
  std::string name;
  std::filesystem::path program;  ///< Empty if it was not found.
  bool starts = false;
  std::string detail;  ///< Its version, or what is wrong and what to do.
};

/// Finds a tool and starts it once. `bin` is the user's choice, if any. `tool` is adapted to what was found.
ToolStatus examine(Tool& tool, const std::string& bin, const Strings& environment);

/// `environment`, with the program's folder added to its PATH, or to ours. ROCm's tools start each other by
/// name. The folder comes last, so that it does not change which python3 they get.
Strings with_folder_on_path(Strings environment, const std::filesystem::path& program);

/// Every tool, as a run would find it. No profiler is needed, so none counts as failed.
std::vector<protocol::Finding> diagnose_tools();

/// What to do about a failure whose output is known.
std::optional<std::string> remedy_for(const Tool& tool, const std::string& output);

/// The end of a tool's output, indented, with the errors that came before it.
std::string output_tail(const std::string& output);

}  // namespace opbench::profilers
