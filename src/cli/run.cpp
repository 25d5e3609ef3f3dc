#include "cli/run.h"

#include <spdlog/spdlog.h>

#include <iostream>

#include "sweep/listing.h"

namespace opbench::cli {
namespace {

void say_how_to_resume(const CLI::App& command, const std::filesystem::path& file) {
  auto words = command_line(command, {"--output", "--output-prefix", "--append", "--force", "--resume"});
  words.insert(words.end(), {"--resume", file});
  std::cerr << "Stopped early. To go on: " << text::shell_command(words) << '\n';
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
  sweep::log_outcome(outcome);
  if (outcome.stopped_early()) say_how_to_resume(*flags.command, outcome.file);
  return outcome;
}

Exit conclude(const sweep::Outcome& outcome) {
  if (std::filesystem::exists(outcome.file)) spdlog::info("results are in {}", outcome.file.string());
  return outcome.interrupted ? Exit::interrupted : outcome.failed() ? Exit::failed : Exit::ok;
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
    if (list->count() > 0) {
      sweep::list_cases(std::cout, sweep, flags->options.selection, flags->format);
      return Exit::ok;
    }
    const sweep::Outcome outcome = run_sweep(sweep, *flags);
    sweep::write_outcome(std::cout, outcome, flags->format);
    return conclude(outcome);
  });
}

}  // namespace opbench::cli
