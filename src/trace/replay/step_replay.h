#pragma once

#include <filesystem>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "os/scratch_folder.h"
#include "protocol/replay.h"
#include "report/tables/table.h"
#include "sweep/run.h"
#include "trace/calls/recording.h"

namespace opbench::trace {

struct ReplayRequest {
  RecordingSource source;
  std::string step = "first";  ///< As for choose_step.
  std::string save_plan;       ///< A folder. Empty: the plan is not kept.
  bool profile_memory = false;
  std::size_t top = 15;  ///< How many operators people are shown.
};

/// A recorded step as a sweep of one case, which is run like any other.
class StepReplay {
 public:
  /// Reads the traces, and writes the plan and its config. Throws InputError.
  StepReplay(ReplayRequest request, const sweep::Options& options);

  std::filesystem::path config_file() const { return folder_ / "replay.json"; }
  /// Adds the cost of each operator, and the step's coverage, to the case's row.
  std::unique_ptr<sweep::FollowUp> follow_up();
  void write_report(std::ostream& out, const sweep::Outcome& outcome, report::Format format) const;

 private:
  class Profile;
  results::ReplayedStep replayed_step(const std::vector<protocol::ReplayedCall>& calls) const;

  ReplayRequest request_;
  protocol::Settings settings_;
  Recording recording_;
  Step step_;
  protocol::ReplayPlan plan_;
  os::ScratchFolder scratch_;
  std::filesystem::path folder_, plan_file_;
  std::vector<results::Row> resumed_;  ///< Rows that this run did not time.
};

}  // namespace opbench::trace
