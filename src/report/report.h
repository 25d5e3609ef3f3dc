#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "protocol/settings.h"
#include "report/query.h"

namespace opbench::report {

/// What `opbench report` is asked for.
struct ReportOptions {
  std::vector<std::string> files, group;
  Query query;
  protocol::Clock metric = protocol::Clock::automatic;
  std::optional<Format> format;  ///< Absent: Google Benchmark's JSON.
  std::string html;              ///< A page to write, in place of printing.
};

/// Prints the files' cases, or saves their page. Throws InputError.
void show_cases(std::ostream& out, const ReportOptions& options);

/// Prints another table of the files, such as their kernels. Throws InputError.
void show_table(std::ostream& out, Table table, const ReportOptions& options);

}  // namespace opbench::report
