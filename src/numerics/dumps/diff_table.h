#pragma once

#include <string>

#include "numerics/dumps/diff.h"
#include "report/tables/table.h"

namespace opbench::numerics {

report::Table diff_table(const Diff& diff);

/// The first tensor in both files that differs, or else the first in only one. Null if all are ok.
const TensorDiff* first_divergent(const Diff& diff);

/// One line: how many differ, and which is the first.
std::string conclusion(const Diff& diff);

}  // namespace opbench::numerics
