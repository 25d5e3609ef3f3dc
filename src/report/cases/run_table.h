#pragma once

#include <string>
#include <vector>

#include "report/tables/table.h"
#include "results/records.h"

namespace opbench::report {

/// The table that ends a run: each case's arguments, median and spread, a line for each pass.
Table run_table(const std::vector<results::Row>& rows);

/// For write_footnotes after it: a line for each topic of the rows' warnings, with its remedy.
/// Then the total times, if the rows are the `whole` run.
std::vector<std::string> run_footnotes(const std::vector<results::Row>& rows, bool whole);

}  // namespace opbench::report
