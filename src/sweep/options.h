#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/worker.h"
#include "protocol/settings.h"
#include "sweep/destination.h"
#include "sweep/selection.h"

namespace opbench::sweep {

/// Everything about a run but its cases.
struct Options {
  client::WorkerOptions worker;
  std::vector<std::string> devices;  ///< A worker for each, or for "all". Empty: one, on the setup's device.
  protocol::Settings settings;
  int repeats = 1;
  Selection selection;
  Destination destination;
  std::vector<std::string> tags;     ///< NAME=VALUE
  std::vector<std::string> command;  ///< The command line, for the header.
};

/// Refuses flags that contradict each other or the device. `given` tells a flag from its default. Throws
/// InputError.
void refuse_contradictions(const protocol::Settings& settings, const protocol::WorkerSetup& setup,
                           const std::function<bool(const std::string& flag)>& given);

/// The header of a run that begins now.
results::Header make_header(const Options& options, const protocol::WorkerInfo& worker);

}  // namespace opbench::sweep
