#pragma once

#include <iosfwd>

#include "report/cases/case_table.h"

namespace opbench::report {

/// Google Benchmark's JSON, with a repetition for each repeat. Its times are the repeats' medians.
/// Repetitions are followed by their aggregates.
void write_google_benchmark(std::ostream& out, const CaseTable& cases);

}  // namespace opbench::report
