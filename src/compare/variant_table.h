#pragma once

#include <string>
#include <vector>

#include "compare/comparison.h"
#include "report/table.h"

// Variants as people read them: a line for each pass of each case, and a column for each variant.
namespace opbench::compare {

/// `order` lists rows of `found`. A line stands where its first row does, and `top`, unless it is 0, limits
/// the lines. The standings at its foot cover all rows.
report::Table variant_table(const ComparisonReport& found, const std::vector<std::size_t>& order,
                            std::size_t top);

/// How to read that table.
std::vector<std::string> variant_legend(const ComparisonReport& found);

}  // namespace opbench::compare
