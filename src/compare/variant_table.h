#pragma once

#include <string>
#include <vector>

#include "compare/comparison.h"
#include "report/tables/case_labels.h"
#include "report/tables/table.h"

// Variants as people read them: a line for each pass of each case, and a column for each variant.
namespace opbench::compare {

/// `order` lists rows of `found`. This gives all the rows of each one's line, where the first of them stood.
/// `top`, unless it is 0, limits the lines.
std::vector<std::size_t> in_whole_lines(const ComparisonReport& found, const std::vector<std::size_t>& order,
                                        std::size_t top);

/// The lines of the rows `shown`, which `in_whole_lines` gave. `axes` are those that name each row of
/// `found`. The standings at its foot cover all rows.
report::Table variant_table(const ComparisonReport& found, const std::vector<std::size_t>& shown,
                            const std::vector<report::Axes>& axes);

/// How to read that table.
std::vector<std::string> variant_legend(const ComparisonReport& found, const std::vector<report::Axes>& axes);

}  // namespace opbench::compare
