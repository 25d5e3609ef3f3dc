#pragma once

#include <iosfwd>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "protocol/settings.h"
#include "report/tables/query.h"

namespace opbench::report {

struct CaseTable;

/// A table's format, or the function that writes another tool's, whose fields are fixed.
using ReportFormat = std::variant<Format, void (*)(std::ostream&, const CaseTable&)>;
/// By the names that --format takes.
const std::map<std::string, ReportFormat>& report_formats();

/// What `opbench report` is asked for.
struct ReportOptions {
  std::vector<std::string> files, group;
  Query query;
  protocol::Clock metric = protocol::Clock::automatic;
  std::string baseline;  ///< FIELD=VALUE, or empty.
  ReportFormat format = Format::table;
  std::string html;  ///< A page to write, in place of printing.
};

/// Prints the files' cases, or saves their page. Throws InputError.
void show_cases(std::ostream& out, const ReportOptions& options);

/// Prints another table of the files, such as their kernels. Throws InputError.
void show_table(std::ostream& out, Table table, const ReportOptions& options);

}  // namespace opbench::report
