#pragma once

#include <filesystem>
#include <string>

#include "os/output.h"

namespace opbench::sweep {

/// Where a run's results go.
struct Destination {
  std::string prefix = "benchmark_result";
  std::filesystem::path file;  ///< Empty: a new name made from the prefix.
  bool append = false, force = false;
  bool resume = false, retry_failed = false;

  /// The file that a run writes.
  std::filesystem::path chosen_file() const;
  /// What becomes of the result file, or the dump, of an earlier run.
  os::Existing existing() const;
};

}  // namespace opbench::sweep
