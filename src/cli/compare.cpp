#include <algorithm>
#include <memory>

#include "cli/commands.h"
#include "cli/table_flags.h"
#include "compare/output.h"
#include "compare/stored.h"

namespace opbench::cli {
namespace {

struct CompareFlags {
  std::string a, b;
  compare::StoredOptions options;
  FindingsFlags output;
};

Exit run_compare(const CompareFlags& flags) {
  check_findings_flags(flags.output, {flags.a, flags.b});
  const auto a = results::read_cases(flags.a, flags.options.metric),
             b = results::read_cases(flags.b, flags.options.metric);
  const compare::Findings findings = compare::compare_stored(a, b, flags.options);
  show_findings(findings, flags.output);
  if (fails_gate(findings, flags.output)) return Exit::failed;
  // A gate that compared nothing must not pass.
  const auto is_paired = [](const compare::Comparison& row) {
    return row.status != compare::Status::only_a && row.status != compare::Status::only_b &&
           row.status != compare::Status::skipped && row.status != compare::Status::failed_both;
  };
  if (std::ranges::none_of(findings.rows, is_paired))
    throw InputError("the two files have no measured case in common");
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
  add_filter_flag(command, flags->output.query);
  add_findings_flags(command, flags->output);
  on_run(command, [flags] { return run_compare(*flags); });
}

}  // namespace opbench::cli
