#pragma once

#include <string>

#include "cli/commands.h"
#include "compare/comparison.h"
#include "report/query.h"

// What the commands that print tables share.
namespace opbench::cli {

CLI::Option* add_sort_flag(CLI::App& command, report::Query& query);
/// --sort, --top, --columns.
void add_order_flags(CLI::App& command, report::Query& query);
/// --filter, on fields.
void add_filter_flag(CLI::App& command, report::Query& query);
/// --metric, for stored results.
void add_metric_flag(CLI::App& command, protocol::Clock& metric);
/// Reads "5%" or "5" into `share` as 0.05.
void add_percent_flag(CLI::App& command, const std::string& name, double& share, const std::string& help);

/// How the findings of compare and ab are shown and judged.
struct FindingsFlags {
  report::Query query;
  report::Format format = report::Format::table;
  std::string html;
  bool strict = false;
};
void add_findings_flags(CLI::App& command, FindingsFlags& flags);

/// Refuses, before any work, flags that `show_findings` would.
void check_findings_flags(const FindingsFlags& flags, const std::vector<std::string>& inputs);
void show_findings(const compare::Findings& findings, const FindingsFlags& flags);
/// Whether they make the command exit 1. Logs a reason that only --strict gives.
bool fails_gate(const compare::Findings& findings, const FindingsFlags& flags);

}  // namespace opbench::cli
