#include "cli/run.h"

#include <spdlog/spdlog.h>

#include <iostream>

#include "report/run_table.h"
#include "sweep/listing.h"
#include "text/plural.h"

namespace opbench::cli {
namespace {

/// The command that the user gave, without the flags named.
std::vector<std::string> command_line(const CLI::App& command,
                                      const std::vector<std::string>& left_out = {}) {
  std::vector<std::string> words{program_invocation_name, command.get_name()};
  for (const CLI::Option* option : command.get_options())
    if (option->get_positional())
      words.insert(words.end(), option->results().begin(), option->results().end());
  for (auto& word : words_of(command, left_out)) words.push_back(std::move(word));
  return words;
}

void log_outcome(const sweep::Outcome& outcome, const CLI::App& command) {
  if (outcome.resumed > 0)
    spdlog::info("{} there already, and {} added", text::counted(outcome.resumed, "row was", "rows were"),
                 text::counted(outcome.measured, "was", "were"));
  if (outcome.failures > 0)
    spdlog::error("{} of {} failed", outcome.failures,
                  text::counted(outcome.measured + outcome.resumed, "case"));
  if (!outcome.stopped_by.empty()) spdlog::critical("{}", outcome.stopped_by);
  if (outcome.interrupted || !outcome.stopped_by.empty()) {
    auto words = command_line(command, {"--output", "--output-prefix", "--append", "--force", "--resume"});
    words.insert(words.end(), {"--resume", outcome.file});
    std::cerr << "Stopped early. To go on: " << text::shell_command(words) << '\n';
  }
}

Exit run_and_show(const spec::Sweep& sweep, const RunFlags& flags) {
  const auto outcome = run_sweep(sweep, flags);
  const bool shows_all = outcome.first_rows.size() >= outcome.measured + outcome.resumed;
  const bool ended = !outcome.interrupted && outcome.stopped_by.empty();
  auto notes = report::run_footnotes(outcome.first_rows, shows_all && ended);
  if (!shows_all)
    notes.push_back("For every row: " + text::shell_command({"opbench", "report", outcome.file}));
  if (!outcome.first_rows.empty() || flags.format != report::Format::table)
    report::write(std::cout, report::run_table(outcome.first_rows), flags.format);
  report::write_footnotes(std::cout, notes, flags.format);
  std::cout.flush();
  if (std::filesystem::exists(outcome.file)) spdlog::info("results are in {}", outcome.file.string());
  return exit_status(outcome);
}

}  // namespace

spec::Sweep read_sweep(spec::Sources sources, const std::string& device) {
  sources.device = device;
  return sweep::read_configs(std::move(sources));
}

sweep::Outcome run_sweep(const spec::Sweep& sweep, const RunFlags& flags) {
  sweep::Options options = flags.options;
  options.command = command_line(*flags.command);
  check_settings(*flags.command, options.settings, options.worker.setup);
  sweep::FollowUps follow_ups;
  for (const auto& add_follow_ups : flags.follow_up_makers) add_follow_ups(follow_ups);
  auto outcome = sweep::run(sweep, options, follow_ups);
  log_outcome(outcome, *flags.command);
  return outcome;
}

Exit exit_status(const sweep::Outcome& outcome) {
  if (outcome.interrupted) return Exit::interrupted;
  return outcome.failures > 0 || outcome.follow_up_failed || !outcome.stopped_by.empty() ? Exit::failed
                                                                                         : Exit::ok;
}

void add_run(CLI::App& program) {
  auto& command = *program.add_subcommand("run", "Time the cases of a config");
  const auto sources = std::make_shared<spec::Sources>();
  add_source_flags(command, *sources);
  const auto* list =
      command.add_flag("--list")->description("Print each case's id and arguments, and run nothing");
  const auto flags = add_run_flags(command);
  on_run(command, [=, &command] {
    if (command.count("--max-time") > 0 && flags->options.settings.warmup &&
        flags->options.settings.iteration)
      spdlog::warn("--max-time has nothing to limit, since -w and -i fix the counts");
    const auto sweep = read_sweep(*sources, flags->options.worker.setup.device);
    if (list->count() == 0) return run_and_show(sweep, *flags);
    sweep::list_cases(std::cout, sweep, flags->options.selection, flags->format);
    return Exit::ok;
  });
}

}  // namespace opbench::cli
