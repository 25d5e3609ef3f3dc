#pragma once

#include <string>

#include "report/cases/case_table.h"

namespace opbench::report {

/// For `--baseline FIELD=VALUE`: gives each row a `speedup`, the median of its partner over its own. Its
/// partner is the row that has that value, and is otherwise the same case. Throws InputError.
void add_speedups(CaseTable& cases, const std::string& baseline);

}  // namespace opbench::report
