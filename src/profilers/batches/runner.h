#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "os/scratch_folder.h"
#include "profilers/profiles.h"
#include "profilers/tool.h"
#include "sweep/options.h"

namespace opbench::profilers {

struct BatchOutcome {
  Strings command;
  std::filesystem::path report;  ///< Empty if the tool wrote none.
  RangeProfiles profiles;        ///< Of the batch's cases alone. There may be some beside an error.
  std::string error;             ///< With the tool's own words, and a remedy.
  bool hopeless = false;         ///< Every other batch would fail the same way.
};

/// A tool that was found and starts, and all that it is started with.
class Runner {
 public:
  /// Throws InputError.
  Runner(Tool tool, const ToolOptions& options, const BatchOptions& batch, const sweep::Options& run,
         const client::Worker& worker);

  const Tool& tool() const { return tool_; }
  /// Leaves the batch file, the commands, their output and the reports in `folder`. Throws os::Interrupted.
  BatchOutcome run(std::span<const spec::Case> cases, const std::filesystem::path& folder);

 private:
  void read_arguments(const ToolOptions& options, const BatchOptions& batch);
  void choose_device(int index, const client::Worker& worker);
  std::filesystem::path plain(const std::filesystem::path& path);
  os::Finished execute(os::Command command, const std::filesystem::path& folder, std::size_t cases) const;
  std::string missing_data(const RangeProfiles& profiles, std::span<const spec::Case> cases) const;

  Tool tool_;
  protocol::Calls calls_;
  client::WorkerOptions worker_;
  Launch launch_;
  Strings user_environment_;
  std::optional<os::ScratchFolder> links_;
  int link_count_ = 0;
};

}  // namespace opbench::profilers
