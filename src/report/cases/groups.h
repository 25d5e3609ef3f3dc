#pragma once

#include <string>
#include <vector>

#include "report/cases/case_table.h"

// Sums over a case table. Each case's time counts as often as its `count` says, or once.
namespace opbench::report {

/// A row for each distinct combination of `fields`, in order of appearance. Rows with different clocks,
/// or of different alternatives, are never in one group.
Table grouped(const CaseTable& cases, const std::vector<std::string>& fields);
/// The rows of `cases` that lie in the `chosen` rows of `groups`, which `grouped` made by these fields.
std::vector<std::size_t> rows_in_groups(const CaseTable& cases, const std::vector<std::string>& fields,
                                        const Table& groups, const std::vector<std::size_t>& chosen);

/// "Total forward time: 12.5 ms in 340 calls", for each file, alternative, pass and clock. Nothing unless
/// some case has a count.
std::vector<std::string> total_lines(const CaseTable& cases);

}  // namespace opbench::report
