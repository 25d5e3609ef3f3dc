#include <spdlog/spdlog.h>

#include <iostream>
#include <memory>

#include "cli/check_flags.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "cli/table_flags.h"
#include "compare/live.h"
#include "compare/sides.h"
#include "os/interrupt.h"

namespace opbench::cli {
namespace {

struct AbFlags {
  compare::LineupOptions lineup;
  compare::LiveOptions options{.settings = {.max_time = 3}};
  ComparisonFlags shown;
  bool no_check = false, bisect = false;
};

void add_side_flags(CLI::App& command, const std::string& side, compare::SideOptions& flags) {
  const std::string prefix = "--" + text::lower(side), whose = "Side " + side + "'s ";
  command.add_option(prefix + "-worker", flags.worker, whose + "opbench-worker")->type_name("PATH");
  command.add_option(prefix + "-python", flags.python, whose + "Python, and so its PyTorch")
      ->type_name("PATH");
  add_environment_flag(command, prefix + "-env", flags.environment, whose + "environment. May be repeated");
  add_repeated(command, prefix + "-load", flags.libraries, whose + "own library. May be repeated")
      ->type_name("LIB.so");
  command.add_option(prefix + "-threads", flags.threads, whose + "threads")
      ->type_name("N")
      ->check(CLI::Range(1, 4096).description(""));
}

/// Variants are checked unless the user says otherwise, so this needs the configs.
void choose_checks(AbFlags& flags, const compare::Lineup& lineup) {
  compare::LiveOptions& options = flags.options;
  options.check |= lineup.has_variants() && !flags.no_check;
  if (!options.check && (options.checking.tolerance.rtol || options.checking.tolerance.atol))
    throw InputError(flags.no_check ? "--rtol and --atol cannot go with --no-check"
                                    : "--rtol and --atol need --check");
  if (!options.fast_p.empty() && !lineup.has_variants())
    throw InputError("--fast-p scores variants: add --variant");
  if (options.fast_p.empty() && options.check && lineup.has_variants() && flags.lineup.sources.has_problems())
    options.fast_p = {0, 1, 2};
}

Exit exit_for_bisect(const compare::ComparisonReport& found) {
  using enum compare::ComparisonReport::Commit;
  const auto commit = found.judge_commit();
  return commit == good ? Exit::ok : commit == bad ? Exit::failed : Exit::skip_commit;
}

Exit run_ab(const CLI::App& command, AbFlags flags) try {
  check_settings(command, flags.options.settings, flags.lineup.worker.setup);
  if (flags.options.settings.iteration == 0)
    throw InputError("-i gives the samples in a turn, and must be 1 or more");
  const compare::Lineup lineup = compare::line_up(flags.lineup);
  choose_checks(flags, lineup);
  flags.options.checking.command = command_to_repeat(command);
  compare::ComparisonReport expected;
  for (const auto& [a, b] : lineup.cases)
    expected.rows.push_back(compare::comparison_of(a, b, protocol::Pass::forward));
  compare::Outputs outputs(flags.shown.output, expected);
  flags.options.on_progress = [&](const compare::ComparisonReport& so_far) { outputs.keep(so_far); };

  os::catch_interrupts();
  const compare::ComparisonReport found = compare::compare_live(lineup, flags.options);
  outputs.finish(std::cout, found);
  if (found.interrupted) return Exit::interrupted;
  if (flags.bisect) return exit_for_bisect(found);
  return found.fails_gate(flags.shown.strict) ? Exit::failed : Exit::ok;
} catch (const compare::SideError& error) {
  if (!flags.bisect) throw;
  spdlog::error("{}", error.what());
  return Exit::skip_commit;
}

}  // namespace

void add_ab(CLI::App& program) {
  const auto flags = std::make_shared<AbFlags>();
  CLI::App& command =
      *program.add_subcommand("ab", "Compare variants, builds, environments or configs, taking turns");
  add_source_flags(command, flags->lineup.sources);
  add_selection_flags(command, flags->lineup.selection);
  command.option_defaults()->group("Sides");
  add_side_flags(command, "A", flags->lineup.sides[0]);
  add_side_flags(command, "B", flags->lineup.sides[1]);
  spec::Sources& b_sources = flags->lineup.b_sources;
  add_repeated(command, "--b-config", b_sources.files, "Side B's config. Cases are paired by position")
      ->type_name("FILE");
  add_repeated(command, "--b-axis", b_sources.axis_overrides, "Side B's values of an axis")
      ->type_name("NAME=V1,V2");
  command.option_defaults()->group("Verdicts");
  add_percent_flag(command, "--threshold", flags->options.threshold, "The smallest change that matters");
  auto* check = command.add_flag("--check", flags->options.check,
                                 "Compare the two sides' outputs too, as for variants");
  auto* no_check = command.add_flag("--no-check", flags->no_check, "Do not check variants")->excludes(check);
  add_tolerance_flags(command, flags->options.checking.tolerance);
  command
      .add_option("--fast-p", flags->options.fast_p,
                  "Print the share of cases that are right and over P times faster")
      ->type_name("P,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::NonNegativeNumber.description(""))
      ->excludes(no_check);
  add_comparison_flags(command, flags->shown);
  command.add_flag("--bisect", flags->bisect, "Exit as git bisect run expects: 0 good, 1 bad, 125 skip")
      ->excludes("--strict");
  auto* output = command
                     .add_option("--output", flags->shown.output.file,
                                 "Also keep every row in this file: JSON, or .csv or .md")
                     ->type_name("FILE");
  command.add_flag("--force", flags->shown.output.force, "Replace that file if it exists")->needs(output);
  add_settings_flags(command, flags->options.settings);
  command.get_option("-w")->description("Warm-up samples on each allocation [a few]");
  command.get_option("-i")->description("Samples in each turn [about 0.1 ms of them]");
  command.get_option("--max-time")->description("The time to spend on a case, for each variant [3]");
  add_worker_flags(command, flags->lineup.worker);
  command.option_defaults()->group("OPTIONS");
  on_run(command, [flags, &command] { return run_ab(command, *flags); });
}

}  // namespace opbench::cli
