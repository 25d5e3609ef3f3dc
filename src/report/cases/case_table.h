#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "report/tables/table.h"
#include "results/cases.h"

namespace opbench::report {

/// What a row of the table is about. A case with no samples has one row, with no pass.
struct CasePass {
  const results::CaseRuns* runs = nullptr;
  std::optional<protocol::Pass> pass;
};

struct CaseTable {
  Table table;
  std::vector<CasePass> entries;  ///< One for each row. They point into the cases.
  protocol::Clock metric = protocol::Clock::automatic;
  std::set<std::string> model_axes;  ///< See alternatives.h. They stay, whatever rows are kept.

  /// Keeps these rows, in this order, and shows people only the columns that then say something.
  void keep(const std::vector<std::size_t>& rows);
};

/// A row for each pass of each case. docs/reports.md lists the fields.
CaseTable case_table(const std::vector<results::CaseRuns>& cases, protocol::Clock metric);

/// A line for each topic of the warnings of the rows `shown`: how many cases have it, and the first one's
/// words. Then one for each mismatch, shown or not.
std::vector<std::string> warning_lines(const CaseTable& cases, const std::vector<std::size_t>& shown);

}  // namespace opbench::report
