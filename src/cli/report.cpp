#include <spdlog/spdlog.h>

#include <algorithm>
#include <iostream>
#include <iterator>
#include <map>
#include <memory>

#include "cli/commands.h"
#include "cli/table_flags.h"
#include "profilers/kernels/kernel_table.h"
#include "report/case_page.h"
#include "report/google_benchmark.h"
#include "report/groups.h"

namespace opbench::cli {
namespace {

struct ReportFlags {
  std::vector<std::string> files, group;
  report::Query query;
  protocol::Clock metric = protocol::Clock::automatic;
  std::string format, html;
  bool kernels = false;
};

const std::map<std::string, std::optional<report::Format>> report_formats{
    {"table", report::Format::table},
    {"csv", report::Format::csv},
    {"markdown", report::Format::markdown},
    {"json", report::Format::json},
    {"gbench", std::nullopt}};

/// Sums cover every row that passes the filters, whatever --top leaves out.
void print_report(report::CaseTable& cases, const ReportFlags& flags, report::Format format) {
  std::vector<std::string> footnotes = report::warning_lines(cases);
  std::ranges::move(report::total_lines(cases.table), std::back_inserter(footnotes));
  report::Table table =
      flags.group.empty() ? std::move(cases.table) : report::grouped(cases.table, flags.group);
  // The filters have chosen among the cases already, by fields that a group may lack.
  report::Query query = flags.query;
  query.filters.clear();
  report::write(std::cout, query.applied_to(std::move(table)), format);
  report::write_footnotes(std::cout, footnotes, format);
}

Exit print_kernels(const ReportFlags& flags, std::optional<report::Format> format) {
  if (!format) throw InputError("--format gbench has no place for --kernels");
  const report::Table table = flags.query.applied_to(profilers::kernel_table(flags.files));
  if (table.rows.empty()) spdlog::warn("no row passes --filter");
  report::write(std::cout, table, *format);
  return Exit::ok;
}

Exit run_report(const ReportFlags& flags) {
  const auto format = report_formats.at(flags.format);
  if (flags.kernels) return print_kernels(flags, format);
  if (!format && !(flags.group.empty() && flags.query.columns.empty())) {
    throw InputError("--format gbench has fixed fields, and takes neither --group nor --columns");
  }
  if (!flags.html.empty()) report::check_page_path(flags.html, flags.files);

  std::vector<results::CaseRuns> runs;
  for (const std::string& file : flags.files)
    std::ranges::move(results::read_cases(file, flags.metric), std::back_inserter(runs));
  report::CaseTable cases = report::case_table(runs, flags.metric);
  cases.keep(report::matching_rows(cases.table, flags.query.filters));
  if (cases.entries.empty()) spdlog::warn("no row passes --filter");

  if (format && flags.html.empty()) {
    print_report(cases, flags, *format);
    return Exit::ok;
  }
  cases.keep(flags.query.arranged(cases.table, report::matching_rows(cases.table, {})));
  if (flags.html.empty()) {
    report::write_google_benchmark(std::cout, cases);
  } else {
    report::save_case_page(flags.html, text::join(flags.files, ", "), std::move(cases));
    spdlog::info("wrote {}", flags.html);
  }
  return Exit::ok;
}

}  // namespace

void add_report(CLI::App& program) {
  const auto flags = std::make_shared<ReportFlags>();
  CLI::App& command = *program.add_subcommand("report", "Show result files as a table or a page");
  command.add_option("FILE", flags->files, "Result files, opbench's or PARAM's")->required();
  add_filter_flag(command, flags->query);
  command.add_option("--group", flags->group, "Sum the rows that agree in these fields")
      ->type_name("FIELD,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_order_flags(command, flags->query);
  add_metric_flag(command, flags->metric);
  command.add_option("--format", flags->format, "How to print the table. gbench is Google Benchmark's JSON")
      ->check(CLI::IsMember(report_formats))
      ->default_val("table");
  command.add_option("--html", flags->html, "Write a self-contained page in place of the table")
      ->type_name("FILE")
      ->excludes("--format", "--group", "--columns");
  command.add_flag("--kernels", flags->kernels, "Show what profilers found: kernels, functions and counters")
      ->excludes("--html", "--group", "--metric");
  on_run(command, [flags] { return run_report(*flags); });
}

}  // namespace opbench::cli
