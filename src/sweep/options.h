#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "client/worker.h"
#include "protocol/settings.h"
#include "sweep/selection.h"

namespace opbench::sweep {

/// Where a run's results go.
struct Destination {
  std::string prefix = "benchmark_result";
  std::filesystem::path file;  ///< Empty: a new name made from the prefix.
  bool append = false, force = false;
  bool resume = false, retry_failed = false;
};

/// Everything about a run but its cases.
struct Options {
  client::WorkerOptions worker;
  std::vector<std::string> devices;  ///< A worker for each, or for "all". Empty: one, on the setup's device.
  protocol::Settings settings;
  int repeats = 1;
  Selection selection;
  Destination destination;
  std::vector<std::string> command;  ///< The command line, for the header.
};

/// The header of a run that begins now.
results::Header make_header(const Options& options, const protocol::WorkerInfo& worker);

}  // namespace opbench::sweep
