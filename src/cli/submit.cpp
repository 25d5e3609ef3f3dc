#include <spdlog/spdlog.h>

#include <iostream>

#include "cli/merge.h"
#include "cli/run.h"
#include "os/process.h"
#include "os/replacing.h"
#include "sweep/destination.h"
#include "sweep/slurm.h"

namespace opbench::cli {
namespace {

struct SubmitFlags {
  spec::Sources sources;
  std::shared_ptr<RunFlags> run;
  sweep::SlurmJob job;
  std::vector<std::string> trailing_options;
  bool wait = false, print = false;
};

/// So that a wrong name costs no wait in the queue. A login node has no GPU, but can check a config.
void check_operators_here(client::WorkerOptions options, const sweep::Chosen& chosen) {
  options.setup = {.libraries = options.setup.libraries};
  std::optional<client::Worker> worker;
  try {
    worker.emplace(options);
  } catch (const InputError& error) {
    spdlog::warn("the operators are not checked before the job starts: {}", error.what());
    return;
  }
  sweep::resolve(*worker, chosen.cases());
}

sweep::SlurmJob job_for(const SubmitFlags& flags, const std::filesystem::path& output) {
  auto job = flags.job;
  job.folder = std::filesystem::absolute(output).replace_extension().concat("_shards");
  job.sbatch_options.insert(job.sbatch_options.end(), flags.trailing_options.begin(),
                            flags.trailing_options.end());
  job.run_command = words_of(*flags.run->command, {"--shards", "--sbatch", "--wait", "--print", "--output",
                                                   "--output-prefix", "--force"});
  job.run_command.insert(job.run_command.begin(), {os::own_program(), "run"});
  return job;
}

Exit submit(const SubmitFlags& flags) {
  const auto& options = flags.run->options;
  if (std::ranges::count(flags.sources.files, "-") > 0)
    throw InputError("the tasks cannot read this standard input. Put the config in a file");
  check_settings(*flags.run->command, options.settings, options.worker.setup);
  const auto chosen = choose(read_sweep(flags.sources), options.selection);
  const auto file = file_for(options.destination);
  os::check_is_no_input(file, flags.sources.files);
  const auto job = job_for(flags, file);
  if (flags.print) {
    std::cout << job.script();
    std::filesystem::create_directories(job.folder);
    return Exit::ok;
  }

  results::Writer output(file, existing_results(options.destination));
  check_operators_here(options.worker, chosen);
  std::vector<std::filesystem::path> shards(job.shards);
  for (int index = 0; index < job.shards; ++index) shards[index] = job.shard_file(std::to_string(index));
  if (std::ranges::any_of(shards, [](const auto& shard) { return exists(shard); }))
    spdlog::warn("{} holds results already. They are kept, and only what they lack is run",
                 job.folder.string());
  spdlog::info("{} cases in {} shards; results and logs go to {}", chosen.size, job.shards,
               job.folder.string());
  std::cout << job.submit(flags.wait) << '\n';
  if (!flags.wait) {
    spdlog::info("when it has ended: opbench merge {}/shard_*_of_{}.json -o {}",
                 text::shell_quote(job.folder.string()), job.shards, text::shell_quote(file.string()));
    return Exit::ok;
  }
  std::erase_if(shards, [](const auto& shard) { return !exists(shard); });
  if (!shards.empty()) return merge_and_log(shards, chosen.cases(), output);
  spdlog::error("no task wrote results. Their logs are in {}", job.folder.string());
  return Exit::failed;
}

}  // namespace

void add_submit(CLI::App& program) {
  auto& command = *program.add_subcommand("submit", "Run a sweep as a Slurm job array");
  const auto flags = std::make_shared<SubmitFlags>();
  command.add_option("--shards", flags->job.shards, "Tasks to split the sweep among [1]")
      ->check(CLI::Range(1, 1'000'000));
  auto* wait = command.add_flag("--wait", flags->wait, "Wait for the tasks, then merge their results");
  command.add_flag("--print", flags->print, "Print the script, and submit nothing")->excludes(wait);
  add_repeated(command, "--sbatch", flags->job.sbatch_options, "An option for sbatch, as --sbatch=--gpus=1");
  command.add_option("SBATCH_OPTIONS", flags->trailing_options, "After --, more options for sbatch");
  add_source_flags(command, flags->sources);
  flags->run = add_run_flags(command);
  // Each task sets these for itself.
  for (const char* name : {"--shard", "--resume", "--append"})
    command.remove_option(command.get_option(name));
  on_run(command, [flags] { return submit(*flags); });
}

}  // namespace opbench::cli
