#include <iostream>
#include <memory>

#include "cli/commands.h"
#include "cli/table_flags.h"
#include "compare/output.h"
#include "compare/result_files.h"

namespace opbench::cli {
namespace {

struct CompareFlags {
  std::string a, b;
  compare::FileOptions options;
  ComparisonFlags shown;
};

/// The files' rows are freed on return, so that the table can take their place in memory.
compare::ComparisonReport read_and_compare(const CompareFlags& flags) {
  const auto a = results::read_cases(flags.a, flags.options.metric),
             b = results::read_cases(flags.b, flags.options.metric);
  return compare::compare_files(a, b, flags.options);
}

Exit run_compare(const CompareFlags& flags) {
  const compare::ComparisonReport found = read_and_compare(flags);
  compare::Outputs(flags.shown.output, found).finish(std::cout, found);
  if (found.fails_gate(flags.shown.strict)) return Exit::failed;
  compare::require_a_common_case(found);
  return Exit::ok;
}

}  // namespace

void add_compare(CLI::App& program) {
  const auto flags = std::make_shared<CompareFlags>();
  CLI::App& command =
      *program.add_subcommand("compare", "Say which cases got slower between two result files");
  command.add_option("A", flags->a, "The baseline")->required();
  command.add_option("B", flags->b, "The results to judge")->required();
  add_percent_flag(command, "--threshold", flags->options.threshold, "The smallest change that matters");
  add_percent_flag(command, "--run-noise", flags->options.run_noise,
                   "How far apart two runs of the same code may be, where no repeats tell");
  add_metric_flag(command, flags->options.metric);
  add_filter_flag(command, flags->shown.output.query);
  add_comparison_flags(command, flags->shown);
  on_run(command, [flags] { return run_compare(*flags); });
}

}  // namespace opbench::cli
