#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "report/cases/case_table.h"

// The formats that other projects' dashboards read. None of these three can mark a result as wrong or absent,
// so they leave out, with a warning, the cases that have no time or that mismatched.
namespace opbench::report {

/// A name for each row that stays the same from run to run, by which dashboards follow it.
std::vector<std::string> benchmark_names(const CaseTable& cases);

/// Bencher Metric Format, for its `json` adapter.
void write_bencher(std::ostream& out, const CaseTable& cases);
/// For github-action-benchmark's `customSmallerIsBetter`.
void write_action_benchmark(std::ostream& out, const CaseTable& cases);
/// Version 3 of the records of PyTorch's benchmark database.
void write_pytorch_records(std::ostream& out, const CaseTable& cases);

}  // namespace opbench::report
