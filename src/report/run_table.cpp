#include "report/run_table.h"

#include "report/case_table.h"
#include "report/query.h"

namespace opbench::report {

Table run_table(const std::vector<results::Row>& rows) {
  const std::vector<results::CaseRuns> cases = results::by_case(rows, "");
  CaseTable listed = case_table(cases, protocol::Clock::automatic);
  listed.keep(matching_rows(listed.table, {}));
  for (const char* field : {"mean_ms", "min_ms", "p95_ms"}) hide_column(listed.table, field);
  return std::move(listed.table);
}

std::vector<std::string> run_warnings(const std::vector<results::Row>& rows) {
  const std::vector<results::CaseRuns> cases = results::by_case(rows, "");
  const CaseTable listed = case_table(cases, protocol::Clock::automatic);
  return warning_lines(listed, matching_rows(listed.table, {}));
}

}  // namespace opbench::report
