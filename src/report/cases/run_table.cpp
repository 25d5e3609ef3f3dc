#include "report/cases/run_table.h"

#include <algorithm>
#include <iterator>

#include "report/cases/case_table.h"
#include "report/cases/groups.h"
#include "report/tables/query.h"

namespace opbench::report {

Table run_table(const std::vector<results::Row>& rows) {
  const std::vector<results::CaseRuns> cases = results::by_case(rows, "");
  CaseTable listed = case_table(cases, protocol::Clock::automatic);
  listed.keep(matching_rows(listed.table, {}));
  for (const char* field : {"mean_ms", "min_ms", "p95_ms"}) hide_column(listed.table, field);
  return std::move(listed.table);
}

std::vector<std::string> run_footnotes(const std::vector<results::Row>& rows, bool whole) {
  const std::vector<results::CaseRuns> cases = results::by_case(rows, "");
  CaseTable listed = case_table(cases, protocol::Clock::automatic);
  const std::vector<std::size_t> all = matching_rows(listed.table, {});
  listed.keep(all);
  std::vector<std::string> lines = warning_lines(listed, all);
  if (whole) std::ranges::move(total_lines(listed), std::back_inserter(lines));
  return lines;
}

}  // namespace opbench::report
