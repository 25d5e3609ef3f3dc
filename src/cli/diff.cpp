#include "numerics/dumps/diff.h"

#include <spdlog/spdlog.h>

#include <iostream>
#include <memory>

#include "cli/check_flags.h"
#include "cli/commands.h"
#include "numerics/dumps/diff_table.h"
#include "report/tables/cell_text.h"

namespace opbench::cli {
namespace {

struct DiffFlags {
  std::string a, b;
  numerics::DiffOptions options;
  report::Format format = report::Format::table;
};

Exit run_diff(const DiffFlags& flags) {
  const numerics::Diff diff = numerics::diff_files(flags.a, flags.b, flags.options);
  for (const auto& warning : diff.warnings) spdlog::warn("{}", report::readable(warning, {}));
  report::write(std::cout, numerics::diff_table(diff), flags.format);
  const std::string conclusion = report::readable(numerics::conclusion(diff), {});
  // It is the answer, so people get it with the table, and programs get the table alone.
  (flags.format == report::Format::table ? std::cout << '\n' : std::cerr) << conclusion << '\n';
  return numerics::first_divergent(diff) == nullptr ? Exit::ok : Exit::failed;
}

}  // namespace

void add_diff(CLI::App& program) {
  const auto flags = std::make_shared<DiffFlags>();
  CLI::App& command = *program.add_subcommand("diff", "Compare the tensors in two HDF5 files");
  command.add_option("A", flags->a, "The reference")->required();
  command.add_option("B", flags->b, "The file to judge")->required();
  add_tolerance_flags(command, flags->options.tolerance);
  command.add_flag("--equal-nan", flags->options.equal_nan, "Accept a NaN that is at the same place in both");
  command.add_option("--only", flags->options.only, "Compare only names that match, as '*forward*'. Repeats")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
  add_format_flag(command, flags->format);
  on_run(command, [flags] { return run_diff(*flags); });
}

}  // namespace opbench::cli
