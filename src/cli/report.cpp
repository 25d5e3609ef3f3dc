#include "report/report.h"

#include <iostream>
#include <map>
#include <memory>

#include "cli/commands.h"
#include "cli/table_flags.h"
#include "profilers/kernels/kernel_table.h"

namespace opbench::cli {
namespace {

const std::map<std::string, std::optional<report::Format>> report_formats{
    {"table", report::Format::table},
    {"csv", report::Format::csv},
    {"markdown", report::Format::markdown},
    {"json", report::Format::json},
    {"gbench", std::nullopt}};

}  // namespace

void add_report(CLI::App& program) {
  const auto flags = std::make_shared<report::ReportOptions>();
  CLI::App& command = *program.add_subcommand("report", "Show result files as a table or a page");
  command.add_option("FILE", flags->files, "Result files, opbench's or PARAM's")->required();
  add_filter_flag(command, flags->query);
  command.add_option("--group", flags->group, "Sum the rows that agree in these fields")
      ->type_name("FIELD,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_order_flags(command, flags->query);
  add_metric_flag(command, flags->metric);
  const auto* format = command.add_option("--format")
                           ->description("How to print the table. gbench is Google Benchmark's JSON")
                           ->type_name("TEXT")
                           ->check(CLI::IsMember(report_formats))
                           ->default_val("table");
  command.add_option("--html", flags->html, "Write a self-contained page in place of the table")
      ->type_name("FILE")
      ->excludes("--format", "--group", "--columns");
  const auto* kernels = command.add_flag("--kernels")
                            ->description("Show what profilers found: kernels, functions and counters")
                            ->excludes("--html", "--group", "--metric");
  on_run(command, [=] {
    flags->format = report_formats.at(format->as<std::string>());
    if (kernels->as<bool>())
      report::show_table(std::cout, profilers::kernel_table(flags->files), *flags);
    else
      report::show_cases(std::cout, *flags);
    return Exit::ok;
  });
}

}  // namespace opbench::cli
