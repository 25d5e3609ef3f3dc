#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"
#include "compare/output.h"
#include "report/tables/query.h"

// What the commands that print tables share.
namespace opbench::cli {

/// A flag that takes FIELD,...
CLI::Option* add_fields_flag(CLI::App& command, const std::string& name, std::vector<std::string>& fields,
                             const std::string& help);

CLI::Option* add_sort_flag(CLI::App& command, report::Query& query);
/// --sort, --top, --columns.
void add_order_flags(CLI::App& command, report::Query& query);
/// --filter, on fields.
void add_filter_flag(CLI::App& command, report::Query& query);
/// --metric, for stored results.
void add_metric_flag(CLI::App& command, protocol::Clock& metric);
/// Reads "5%" or "5" into `share` as 0.05.
void add_percent_flag(CLI::App& command, const std::string& name, double& share, const std::string& help);

/// How compare and ab show and judge their rows.
struct ComparisonFlags {
  compare::OutputOptions output;
  bool strict = false;
};
void add_comparison_flags(CLI::App& command, ComparisonFlags& flags);

}  // namespace opbench::cli
