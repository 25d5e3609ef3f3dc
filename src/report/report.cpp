#include "report/report.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <iterator>

#include "report/cases/case_page.h"
#include "report/cases/dashboards.h"
#include "report/cases/google_benchmark.h"
#include "report/cases/groups.h"
#include "report/cases/recorded_steps.h"
#include "report/cases/speedups.h"
#include "text/strings.h"

namespace opbench::report {
namespace {

/// Sums cover every row that passes the filters, whatever --top leaves out. Warnings do not.
void print_cases(std::ostream& out, CaseTable& cases, const ReportOptions& options, Format format) {
  // The filters have chosen among the cases already, by fields that a group may lack.
  Query query = options.query;
  query.filters.clear();
  const bool by_case = options.group.empty();
  Table groups = by_case ? Table() : grouped(cases, options.group);
  Table& table = by_case ? cases.table : groups;
  const std::vector<std::size_t> shown = query.arranged(table, matching_rows(table, {}));
  std::vector<std::string> footnotes =
      warning_lines(cases, by_case ? shown : rows_in_groups(cases, options.group, groups, shown));
  std::ranges::move(total_lines(cases), std::back_inserter(footnotes));
  std::ranges::move(coverage_lines(cases), std::back_inserter(footnotes));
  const Table result = query.applied_to(std::move(table));
  if (!result.rows.empty() || format != Format::table) write(out, result, format);
  write_footnotes(out, footnotes, format);
}

std::string title_of(const std::vector<std::string>& files) {
  constexpr std::size_t most_named = 3;
  return files.size() <= most_named ? text::join(files, ", ")
                                    : text::concat(files.front(), " and ", files.size() - 1, " more files");
}

}  // namespace

const std::map<std::string, ReportFormat>& report_formats() {
  static const std::map<std::string, ReportFormat> formats{
      {"table", Format::table},
      {"csv", Format::csv},
      {"markdown", Format::markdown},
      {"json", Format::json},
      {"gbench", write_google_benchmark},
      {"bencher", write_bencher},
      {"github-action-benchmark", write_action_benchmark},
      {"pytorch", write_pytorch_records}};
  return formats;
}

void show_cases(std::ostream& out, const ReportOptions& options) {
  const Format* format = std::get_if<Format>(&options.format);
  if (!format && !(options.group.empty() && options.query.columns.empty() && options.baseline.empty()))
    throw InputError(
        "this --format has fixed fields, and takes neither --group nor --columns nor --baseline");
  std::vector<results::CaseRuns> runs;
  for (const std::string& file : options.files)
    std::ranges::move(results::read_cases(file, options.metric), std::back_inserter(runs));
  CaseTable cases = case_table(runs, options.metric);
  if (!options.baseline.empty()) add_speedups(cases, options.baseline);
  cases.keep(matching_rows(cases.table, options.query.filters));
  if (cases.entries.empty()) spdlog::warn("no row passes --filter");

  if (format && options.html.empty()) return print_cases(out, cases, options, *format);
  cases.keep(options.query.arranged(cases.table, matching_rows(cases.table, {})));
  if (options.html.empty()) return std::get<1>(options.format)(out, cases);
  save_case_page(options.html, title_of(options.files), std::move(cases));
  spdlog::info("wrote {}", options.html);
}

void show_table(std::ostream& out, Table table, const ReportOptions& options) {
  const Format* format = std::get_if<Format>(&options.format);
  if (!format) throw InputError("this --format has no place for --kernels");
  table = options.query.applied_to(std::move(table));
  if (table.rows.empty()) spdlog::warn("no row passes --filter");
  write(out, table, *format);
}

}  // namespace opbench::report
