#include "sweep/submit.h"

#include <iostream>

#include "cli/run.h"
#include "os/process.h"

namespace opbench::cli {
namespace {

struct SubmitFlags {
  spec::Sources sources;
  std::shared_ptr<RunFlags> run;
  sweep::SlurmJob job;
  std::vector<std::string> trailing_options;
  bool wait = false, print = false;
};

sweep::SlurmJob job_for(const SubmitFlags& flags) {
  const CLI::App& command = *flags.run->command;
  auto job = flags.job;
  job.sbatch_options.insert(job.sbatch_options.end(), flags.trailing_options.begin(),
                            flags.trailing_options.end());
  job.run_command = words_of(command, {"--shards", "--sbatch", "--wait", "--print", "--output",
                                       "--output-prefix", "--force", "--dump", "--emit-batch"});
  job.run_command.insert(job.run_command.begin(), {os::own_program(), "run"});
  for (const char* flag : {"--dump", "--emit-batch"})
    if (command.count(flag) > 0) job.own_files[flag] = command.get_option(flag)->results().back();
  return job;
}

Exit submit(const SubmitFlags& flags) {
  const auto& options = flags.run->options;
  if (std::ranges::count(flags.sources.files, "-") > 0)
    throw InputError("the tasks cannot read this standard input. Put the config in a file");
  check_settings(*flags.run->command, options.settings, options.worker.setup);
  const auto how = flags.print  ? sweep::Submission::print
                   : flags.wait ? sweep::Submission::wait
                                : sweep::Submission::submit;
  const auto cases = read_sweep(flags.sources, options.worker.setup.device);
  return sweep::submit(cases, options, job_for(flags), how, std::cout) ? Exit::ok : Exit::failed;
}

}  // namespace

void add_submit(CLI::App& program) {
  auto& command = *program.add_subcommand("submit", "Run a sweep as a Slurm job array");
  const auto flags = std::make_shared<SubmitFlags>();
  command.add_option("--shards", flags->job.shards, "Tasks to split the sweep among [1]")
      ->check(CLI::Range(1, 1'000'000));
  auto* wait = command.add_flag("--wait", flags->wait, "Wait for the tasks, then merge their results");
  command.add_flag("--print", flags->print, "Print the script, and submit nothing")->excludes(wait);
  add_repeated(command, "--sbatch", flags->job.sbatch_options, "An option for sbatch, as --sbatch=--gpus=1")
      ->type_name("OPTION");
  command.add_option("SBATCH_OPTIONS", flags->trailing_options, "After --, more options for sbatch");
  add_source_flags(command, flags->sources);
  flags->run = add_run_flags(command);
  // Each task sets these for itself.
  for (const char* name : {"--shard", "--resume", "--append"})
    command.remove_option(command.get_option(name));
  on_run(command, [flags] { return submit(*flags); });
}

}  // namespace opbench::cli
