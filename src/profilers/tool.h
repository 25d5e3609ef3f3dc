#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/process.h"
#include "profilers/range_profile.h"
#include "protocol/capture.h"

namespace opbench::profilers {

using Strings = std::vector<std::string>;

/// One start of a tool on one batch.
struct Launch {
  std::string program;
  Strings user_args;  ///< From the tool's args file.
  Strings child;      ///< The worker and its batch file.
  /// For the reports. Absolute, and free of characters that a tool would expand.
  std::filesystem::path folder;
  protocol::Cache cache = protocol::Cache::cold;  ///< As the timing had it.
  /// Runs a further command of the tool's and gives its output. Throws std::runtime_error if it fails.
  std::function<std::string(const Strings&)> run;

  std::filesystem::path range_log() const { return folder / "ranges.jsonl"; }
  /// Whether the user gave one of these options, alone or as OPTION=VALUE.
  bool user_gave(const Strings& options) const;
};

/// The word of `args` that ends with the value of one of these options, or null.
std::string* value_of(Strings& args, const Strings& options);

Strings operator+(Strings first, const Strings& second);

/// What a tool records of a call, and so what its absence from a report means.
enum class Sees {
  kernels,             ///< A case that launches no kernel leaves no trace.
  kernels_and_ranges,  ///< Every case leaves its range, but it needs a GPU.
  any_ranges,          ///< The same, and on a CPU it records the ranges alone.
  functions            ///< It samples the CPU.
};

/// What to do about a failure that would come again with every batch.
struct Remedy {
  std::string phrase;  ///< In lower case. The tool's output has it.
  std::string advice;
};

/// All that is particular to one profiler. Each has a file of its own in tools/, and no other code knows it
/// by name.
struct Tool {
  std::string name;  ///< Its flag, without the dashes.
  std::string title;

  // How it is found.
  Strings programs;          ///< What it is called, the preferred name first.
  std::string bin_variable;  ///< An environment variable that names the program, as PARAM has for some.
  std::function<std::optional<std::filesystem::path>()> find_elsewhere;  ///< The last resort.
  std::string install;
  /// Changes these fields where the program that was found is an older tool.
  std::function<void(Tool&, const std::filesystem::path& program)> adapt_to;
  std::string probe = "--version";  ///< An option with which it only starts and prints.
  bool probe_fails = false;         ///< It exits 1 after printing its usage.

  // How it is started.
  Strings reserved;  ///< Options that would move its reports.
  std::int64_t warmup = 5, iteration = 10, batch_size = 50;
  double least_time = 0;          ///< See protocol::Calls.
  int worker_runs = 1;            ///< How often it may run a batch. Each run gets the time of --timeout.
  bool reparses_command = false;  ///< It joins its child's words and splits them again.
  std::function<std::optional<protocol::RangeLog>(const Launch&)> log;
  std::function<os::Command(const Launch&)> command;
  std::vector<Remedy> remedies;

  // What it gives.
  Sees sees = Sees::kernels_and_ranges;
  /// The report to open by hand. It may be a folder, and is absent where the tool wrote nothing.
  std::function<std::filesystem::path(const Launch&)> report;
  /// Throws std::runtime_error. Empty where only the tool itself can read its report.
  std::function<RangeProfiles(const Launch&)> read;
  std::string reading_advice;  ///< Logged after its last batch.
  Strings main_counters;       ///< How the names begin of the counters that a table shows first.
};

/// One for each flag.
std::vector<Tool> all_tools();

/// The program on PATH, or where CUDA or ROCm is installed.
std::optional<std::filesystem::path> find_installed(const std::string& program);

}  // namespace opbench::profilers
