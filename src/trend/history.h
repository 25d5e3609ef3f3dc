#pragma once

#include <memory>
#include <string>
#include <vector>

#include "results/records.h"
#include "trend/steps.h"

namespace opbench::trend {

/// One result file, with all that was resumed or merged into it.
struct Run {
  std::string file;
  std::shared_ptr<const results::Header> header;  ///< Its earliest.
};

/// One pass of one case, by one clock, in the runs that timed it and did not find it wrong.
struct Track {
  spec::Case subject;  ///< As the latest of those runs has it.
  protocol::Pass pass = protocol::Pass::forward;
  protocol::Clock clock = protocol::Clock::host;
};

struct History {
  std::vector<Run> runs;  ///< By their start.
  std::vector<Track> tracks;
  std::vector<Series> series;      ///< For each track, from its medians in milliseconds.
  std::vector<std::string> notes;  ///< On what was left out.
};

/// Keeps no samples, so a year of files fits in memory. Throws InputError.
History read_history(const std::vector<std::string>& files, protocol::Clock metric);

}  // namespace opbench::trend
