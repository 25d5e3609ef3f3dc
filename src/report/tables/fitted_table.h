#pragma once

#include <iosfwd>

#include "report/tables/table.h"
#include "report/tables/terminal.h"

// A table on a terminal. A line that is too long would be cut wherever the screen ends, in the middle of a
// number too, so the table is made to fit.
//
// Cases get the short names of case_labels.h, and text that every row has is said once: a remark under the
// table, and the rest above it. Then these steps are taken in turn, each only if the table is still too wide:
//
//   1. Long remarks go on a line under their row.
//   2. Operators become headings over their rows, if that saves repeating them or nothing else makes room.
//   3. Columns of Role::detail are left out, then short remarks go under their rows too, and then columns of
//      Role::extra are left out. A line under the table names what is missing.
//   4. Text wraps within its column. Numbers never do, and operators become headings instead.
//   5. The columns are dealt into several tables, each of which begins with the rows' names.
namespace opbench::report {

/// Without `headed`, the rows are a record's fields: they get no titles, and share nothing.
void write_fitted(std::ostream& out, const Table& table, const Terminal& terminal, bool headed = true);

}  // namespace opbench::report
