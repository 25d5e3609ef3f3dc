#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "sweep/follow_up.h"

namespace opbench::sweep {

struct Outcome {
  std::filesystem::path file;
  std::uint64_t measured = 0;  ///< Rows that this run wrote.
  std::uint64_t resumed = 0;   ///< Rows that the file already had.
  std::uint64_t failures = 0;  ///< Among both.
  bool follow_up_failed = false;
  bool interrupted = false;
  std::string stopped_by;  ///< An error that ended the sweep early, such as a full disk.
  /// This run's first rows, for a table at the end. They are few, so that memory stays flat.
  std::vector<results::Row> first_rows;
};

/// Runs a sweep into its result file. Throws InputError, and then nothing ran and no file was made.
Outcome run(const spec::Sweep& sweep, const Options& options, const FollowUps& follow_ups);

}  // namespace opbench::sweep
