#include <iostream>
#include <memory>

#include "cli/check_flags.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "cli/table_flags.h"
#include "compare/live.h"
#include "os/interrupt.h"

namespace opbench::cli {
namespace {

struct AbFlags {
  compare::LineupOptions lineup{.sides = compare::PerSide<compare::SideOptions>(2)};
  compare::LiveOptions options{.settings = {.max_time = 3}};
  ComparisonFlags shown;
};

void add_side_flags(CLI::App& command, const std::string& side, compare::SideOptions& flags) {
  const std::string prefix = "--" + text::lower(side), whose = "Side " + side + "'s ";
  command.add_option(prefix + "-worker", flags.worker, whose + "opbench-worker")->type_name("PATH");
  add_environment_flag(command, prefix + "-env", flags.environment, whose + "environment. May be repeated");
  add_repeated(command, prefix + "-load", flags.libraries, whose + "own library. May be repeated")
      ->type_name("LIB.so");
  command.add_option(prefix + "-threads", flags.threads, whose + "threads")
      ->type_name("N")
      ->check(CLI::Range(1, 4096).description(""));
}

Exit run_ab(const CLI::App& command, AbFlags flags) {
  check_settings(command, flags.options.settings, flags.lineup.worker.setup);
  if (flags.options.settings.iteration == 0)
    throw InputError("-i gives the samples in a turn, and must be 1 or more");
  const compare::Lineup lineup = compare::line_up(flags.lineup);
  compare::Outputs outputs(flags.shown.output);
  flags.options.on_progress = [&](const compare::ComparisonReport& so_far) { outputs.keep(so_far); };

  os::catch_interrupts();
  const compare::ComparisonReport found = compare::compare_live(lineup, flags.options);
  outputs.finish(std::cout, found);
  if (found.interrupted) return Exit::interrupted;
  return found.fails_gate(flags.shown.strict) ? Exit::failed : Exit::ok;
}

}  // namespace

void add_ab(CLI::App& program) {
  const auto flags = std::make_shared<AbFlags>();
  CLI::App& command =
      *program.add_subcommand("ab", "Compare two builds, environments or configs, taking turns");
  add_source_flags(command, flags->lineup.sources);
  add_selection_flags(command, flags->lineup.selection);
  command.option_defaults()->group("Sides");
  add_side_flags(command, "A", flags->lineup.sides[0]);
  add_side_flags(command, "B", flags->lineup.sides[1]);
  spec::Sources& b_sources = flags->lineup.sides[1].sources;
  add_repeated(command, "--b-config", b_sources.files, "Side B's config. Cases are paired by position")
      ->type_name("FILE");
  add_repeated(command, "--b-axis", b_sources.axis_overrides, "Side B's values of an axis")
      ->type_name("NAME=V1,V2");
  command.option_defaults()->group("Verdicts");
  add_percent_flag(command, "--threshold", flags->options.threshold, "The smallest change that matters");
  auto* check = command.add_flag("--check", flags->options.check, "Compare the two sides' outputs too");
  add_tolerance_flags(command, flags->options.tolerance);
  for (const char* name : {"--rtol", "--atol"}) command.get_option(name)->needs(check);
  add_comparison_flags(command, flags->shown);
  auto* output = command
                     .add_option("--output", flags->shown.output.file,
                                 "Also keep every row in this file: JSON, or .csv or .md")
                     ->type_name("FILE");
  command.add_flag("--force", flags->shown.output.force, "Replace that file if it exists")->needs(output);
  add_settings_flags(command, flags->options.settings);
  command.get_option("-w")->description("Warm-up samples on each allocation [a few]");
  command.get_option("-i")->description("Samples in each turn [about 0.1 ms of them]");
  command.get_option("--max-time")
      ->description("What a case may take. On a CPU, starting workers counts [3]");
  add_worker_flags(command, flags->lineup.worker);
  command.option_defaults()->group("OPTIONS");
  on_run(command, [flags, &command] { return run_ab(command, *flags); });
}

}  // namespace opbench::cli
