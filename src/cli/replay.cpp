
#include <iostream>
#include <memory>

#include "cli/run.h"
#include "cli/trace_flags.h"
#include "trace/replay/step_replay.h"

namespace opbench::cli {
namespace {

struct ReplayFlags {
  trace::ReplayRequest request;
  std::shared_ptr<RunFlags> run;
};

void refuse_for_replay(const ReplayFlags& flags) {
  const CLI::App& command = *flags.run->command;
  if (was_given(command, "--backward"))
    throw InputError(
        "-b: a replay runs the backward operators that its trace recorded, and has no pass of its own for "
        "them");
  if (was_given(command, "--check"))
    throw InputError(
        "--check: a replay's values are made up. Check the config of `opbench trace extract` instead");
  if (was_given(command, "--emit-batch") && flags.request.save_plan.empty())
    throw InputError("--emit-batch: the batch needs the replay's plan. Add --save-plan FOLDER");
}

Exit run_replay(const ReplayFlags& flags) {
  refuse_for_replay(flags);
  trace::StepReplay replay(flags.request, flags.run->options);
  flags.run->follow_up_makers.insert(flags.run->follow_up_makers.begin(), [&](sweep::FollowUps& follow_ups) {
    follow_ups.push_back(replay.follow_up());
  });
  const sweep::Outcome outcome = run_sweep(spec::Sweep({.files = {replay.config_file()}}), *flags.run);
  replay.write_report(std::cout, outcome, flags.run->format);
  return conclude(outcome);
}

}  // namespace

void add_replay(CLI::App& program) {
  auto flags = std::make_shared<ReplayFlags>();
  CLI::App& command =
      *program.add_subcommand("replay", "Run a step of an execution trace again, and time it");
  command.add_option("ET", flags->request.source.path, "An execution trace, an archive or a folder")
      ->required();
  command
      .add_option("--kineto", flags->request.source.kineto_path,
                  "The Kineto trace of the same run, to say how much of the step is replayed")
      ->type_name("FILE");
  add_occurrence_flag(command, flags->request.source.link);
  add_step_flag(command, flags->request.step);
  command.add_flag("--profile-memory", flags->request.profile_memory,
                   "Report allocated and reserved memory for each operator");
  command.add_option("--top", flags->request.top, "How many of the costliest operators to show")
      ->check(at_least_one())
      ->capture_default_str();
  command
      .add_option("--save-plan", flags->request.save_plan,
                  "Keep the plan in this folder, with a config replay.json that runs it")
      ->type_name("FOLDER");
  add_load_flags(command, flags->request.source.load);
  flags->run = add_run_flags(command);
  const auto refuse = [] {
    throw InputError("a replay runs the recorded operators, and cannot be compiled");
  };
  command.add_flag_callback("--pt2-model,--compile", refuse, "A replay refuses this flag");
  // Page faults can be a fifth of a real step on a CPU.
  flags->run->options.worker.setup.malloc = protocol::Malloc::system;
  command.get_option("--malloc")
      ->description("Keep freed memory, or page outputs in as the model did [system]");
  on_run(command, [flags] { return run_replay(*flags); });
}

}  // namespace opbench::cli
