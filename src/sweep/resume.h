#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <unordered_set>
#include <vector>

#include "sweep/follow_up.h"
#include "sweep/options.h"

// How a run goes on from an earlier one.
//
// The result file is the only state. Its lines are read into a results::Ledger, and each chosen case is
// looked up there by key, so the config may have been edited meanwhile. A case is timed if it has no row, if
// a file that it reads has changed, or if it failed and --retry-failed is given. Otherwise it keeps its
// timing, and gets those follow-ups that are missing, or failed and to be retried. Rows of unlike runs must
// not pass for one sweep, so any of results::differences refuses the resume.
namespace opbench::sweep {

/// A case that keeps its timing and lacks something else.
struct Unfinished {
  results::Row row;
  std::vector<FollowUp*> needs;
};

/// What a run takes over from its file.
struct Resumed {
  std::unordered_set<std::string> timed;  ///< The identities of the chosen rows that are not timed again.
  std::vector<Unfinished> unfinished;
  std::uint64_t failed_timings = 0, failed_follow_ups = 0;  ///< Those that are not tried again.
};

/// Whether a result file has rows from before calls could get new values. It says so in the log.
bool predates_new_values(const std::filesystem::path& file);
/// `options`, but with the same values in every call if they resume such a file.
Options as_begun(Options options);

/// Checks that a run with `header` can add to the file, and is empty unless it resumes. Throws InputError.
Resumed resume(const std::filesystem::path& file, const Destination& destination,
               const results::Header& header, const Chosen& chosen, const FollowUps& follow_ups);

}  // namespace opbench::sweep
