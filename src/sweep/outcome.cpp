#include "sweep/outcome.h"

#include <spdlog/spdlog.h>

#include <ostream>

#include "report/cases/run_table.h"
#include "text/plural.h"

namespace opbench::sweep {

void log_outcome(const Outcome& outcome) {
  if (outcome.resumed > 0)
    spdlog::info("{} there already, and {} added", text::counted(outcome.resumed, "row was", "rows were"),
                 text::counted(outcome.measured, "was", "were"));
  if (outcome.failures > 0)
    spdlog::error("{} of {} failed", outcome.failures,
                  text::counted(outcome.measured + outcome.resumed, "case"));
  if (!outcome.stopped_by.empty()) spdlog::critical("{}", outcome.stopped_by);
}

void write_outcome(std::ostream& out, const Outcome& outcome, report::Format format) {
  const bool shows_all = outcome.first_rows.size() >= outcome.measured + outcome.resumed;
  auto notes = report::run_footnotes(outcome.first_rows, shows_all && !outcome.stopped_early());
  if (!shows_all)
    notes.push_back("For every row: " + text::shell_command({"opbench", "report", outcome.file}));
  if (!outcome.first_rows.empty() || format != report::Format::table)
    report::write(out, report::run_table(outcome.first_rows), format);
  report::write_footnotes(out, notes, format);
  out.flush();
}

}  // namespace opbench::sweep
