#include "report/report.h"

#include <iostream>
#include <memory>

#include "cli/commands.h"
#include "cli/table_flags.h"
#include "profilers/kernels/kernel_table.h"

namespace opbench::cli {

void add_report(CLI::App& program) {
  const auto flags = std::make_shared<report::ReportOptions>();
  CLI::App& command = *program.add_subcommand("report", "Show result files as a table or a page");
  command.add_option("FILE", flags->files, "Result files, opbench's or PARAM's")->required();
  add_filter_flag(command, flags->query);
  add_fields_flag(command, "--group", flags->group, "Sum the rows that agree in these fields");
  command
      .add_option("--baseline", flags->baseline, "Add each row's speedup over the same case with this value")
      ->type_name("FIELD=VALUE");
  add_order_flags(command, flags->query);
  add_metric_flag(command, flags->metric);
  const auto* format = command.add_option("--format")
                           ->description("How to print the table, or the tool or dashboard to write it for")
                           ->type_name("TEXT")
                           ->check(CLI::IsMember(&report::report_formats()))
                           ->default_val("table");
  command.add_option("--html", flags->html, "Write a self-contained page in place of the table")
      ->type_name("FILE")
      ->excludes("--format", "--group", "--columns");
  const auto* kernels = command.add_flag("--kernels")
                            ->description("Show what profilers found: kernels, functions and counters")
                            ->excludes("--html", "--group", "--metric", "--baseline");
  on_run(command, [=] {
    flags->format = report::report_formats().at(format->as<std::string>());
    if (kernels->as<bool>())
      report::show_table(std::cout, profilers::kernel_table(flags->files), *flags);
    else
      report::show_cases(std::cout, *flags);
    return Exit::ok;
  });
}

}  // namespace opbench::cli
