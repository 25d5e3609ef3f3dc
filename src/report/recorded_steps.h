#pragma once

#include <string>
#include <vector>

#include "report/case_table.h"
#include "spec/case/recorded_step.h"

namespace opbench::report {

/// A step that some of a table's cases were extracted from.
struct StepCoverage {
  std::string file;  ///< Empty if all the cases are from one.
  /// Only the cases that have a time in the table count as covered.
  spec::RecordedStep step;
};

std::vector<StepCoverage> step_coverages(const CaseTable& cases);

/// For each step: its time, how much of that the cases stand for, and the rest by cause.
std::vector<std::string> coverage_lines(const CaseTable& cases);

}  // namespace opbench::report
