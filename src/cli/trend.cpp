#include <iostream>
#include <memory>

#include "cli/commands.h"
#include "cli/table_flags.h"
#include "trend/output.h"

namespace opbench::cli {

void add_trend(CLI::App& program) {
  const auto flags = std::make_shared<trend::TrendOptions>();
  CLI::App& command =
      *program.add_subcommand("trend", "Find the lasting changes in a history of result files");
  command.add_option("FILE", flags->files, "Result files, one for each run, in any order")->required();
  add_percent_flag(command, "--threshold", flags->threshold, "The smallest change that matters");
  add_metric_flag(command, flags->metric);
  add_filter_flag(command, flags->query);
  add_order_flags(command, flags->query);
  add_format_flag(command, flags->format);
  command.add_option("--html", flags->html, "Also write a self-contained page")->type_name("FILE");
  on_run(command, [flags] { return trend::show_changes(std::cout, *flags) ? Exit::failed : Exit::ok; });
}

}  // namespace opbench::cli
