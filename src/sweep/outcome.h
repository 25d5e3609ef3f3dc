#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

#include "report/tables/table.h"
#include "results/records.h"

namespace opbench::sweep {

/// How a run ended.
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

  bool stopped_early() const { return interrupted || !stopped_by.empty(); }
  bool failed() const { return failures > 0 || follow_up_failed || !stopped_by.empty(); }
};

/// How many rows were resumed and how many failed, and what stopped the run.
void log_outcome(const Outcome& outcome);

/// The table that ends a run, with its footnotes.
void write_outcome(std::ostream& out, const Outcome& outcome, report::Format format);

}  // namespace opbench::sweep
