#pragma once

#include <iosfwd>

#include "report/tables/table.h"
#include "sweep/selection.h"

namespace opbench::sweep {

/// Prints the chosen cases as they are expanded, with no worker. Throws InputError.
void list_cases(std::ostream& out, const spec::Sweep& sweep, const Selection& selection,
                report::Format format);

}  // namespace opbench::sweep
