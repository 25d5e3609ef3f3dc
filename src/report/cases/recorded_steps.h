#pragma once

#include <string>
#include <vector>

#include "report/cases/case_table.h"
#include "report/page/page.h"

namespace opbench::report {

std::vector<StepCoverage> step_coverages(const CaseTable& cases);

/// For each step: its time, how much of that the cases stand for, and the rest by cause.
std::vector<std::string> coverage_lines(const CaseTable& cases);

}  // namespace opbench::report
