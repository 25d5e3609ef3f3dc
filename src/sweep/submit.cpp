#include "sweep/submit.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>
#include <ostream>
#include <utility>

#include "results/merge.h"
#include "spec/case/device.h"
#include "sweep/case_files.h"
#include "sweep/resume.h"
#include "text/plural.h"

namespace opbench::sweep {
namespace {

/// So that a wrong name costs no wait in the queue. A login node has no GPU, but can check a config.
void check_operators_here(client::WorkerOptions options, const Chosen& chosen) {
  const std::string device = spec::device_type(options.setup.device);
  const auto without_settings = [&device, next = chosen.cases()] {
    auto c = next();
    if (c) spec::check_device(std::exchange(c->settings, {}), device);
    return c;
  };
  options.setup = {.libraries = options.setup.libraries};
  std::optional<client::Worker> worker;
  try {
    worker.emplace(worker_for(options, chosen.cases()));
  } catch (const InputError& error) {
    spdlog::warn("the operators are not checked before the job starts: {}", error.what());
    return;
  }
  resolve(*worker, without_settings);
}

int most_threads(const Chosen& chosen, int by_default) {
  int most = 1;
  for (const auto next = chosen.cases(); const auto c = next();)
    most = std::max(most, c->settings.threads.value_or(by_default));
  return most;
}

/// Shards that look complete prove nothing: a task that did not do its work leaves an earlier job's rows,
/// which may lack this job's settings or its --check.
bool tasks_succeeded(const SlurmJob& job, const os::Ending& sbatch, bool shards_complete) {
  constexpr int bad_input = 2;
  const std::vector<int> absent = job.tasks_not_started();
  if (!absent.empty()) {
    spdlog::error(
        "{} of {} tasks never started, task {} first, so any rows of their shards are an earlier job's",
        absent.size(), job.shards, absent.front());
  } else if (sbatch.code == bad_input || (!sbatch.ok() && shards_complete)) {
    spdlog::error("a task {}, so any rows of its shard may be an earlier job's. Its log in {} says why",
                  sbatch.code == bad_input ? "refused to run" : "failed", job.folder.string());
  }
  return absent.empty() && sbatch.ok();
}

}  // namespace

bool submit(const spec::Sweep& sweep, const Options& options, SlurmJob job, Submission how,
            std::ostream& out) {
  const auto chosen = choose(sweep, options.selection);
  const auto file = options.destination.chosen_file();
  job.folder = std::filesystem::absolute(file).replace_extension().concat("_shards");
  job.cpus = most_threads(chosen, options.worker.setup.threads) *
             std::max<int>(1, static_cast<int>(options.devices.size()));
  if (spec::device_type(options.worker.setup.device) != "cpu" && !job.asks_for_gpu())
    spdlog::warn("the job asks for no GPU, and on most clusters will see none. Add -- --gpus=1");
  std::vector<std::filesystem::path> shards(job.shards);
  for (int index = 0; index < job.shards; ++index) shards[index] = job.shard_file(std::to_string(index));
  // A pip install names its Python so, and a cluster may not pass the environment on.
  if (const char* python = std::getenv("OPBENCH_PYTHON"))
    job.run_command.insert(job.run_command.begin(), {"env", std::string("OPBENCH_PYTHON=") + python});
  // A task that has no file yet could not tell.
  if (options.settings.new_values() && std::ranges::any_of(shards, predates_new_values))
    job.run_command.emplace_back("--same-values");
  if (how == Submission::print) {
    out << job.script();
    std::filesystem::create_directories(job.folder);
    return true;
  }

  if (options.destination.force) protect_inputs(sweep, options.worker);
  results::Writer output(file, options.destination.existing());
  check_operators_here(options.worker, chosen);
  if (std::ranges::any_of(shards, [](const auto& shard) { return exists(shard); }))
    spdlog::warn("{} holds results already. They are kept, and only what they lack is run",
                 job.folder.string());
  spdlog::info("{} in {}; results and logs go to {}", text::counted(chosen.size, "case"),
               text::counted(job.shards, "shard"), job.folder.string());
  // Also with --wait, since Ctrl-C leaves the job running.
  spdlog::info("to join them by hand: opbench merge {}/shard_*_of_{}.json -o {}",
               text::shell_quote(job.folder.string()), job.shards, text::shell_quote(file.string()));
  const os::Ending sbatch = job.submit(how == Submission::wait, out);
  if (how != Submission::wait) return true;
  std::erase_if(shards, [](const auto& shard) { return !exists(shard); });
  if (shards.empty()) {
    spdlog::error("no task wrote results. Their logs are in {}", job.folder.string());
    return false;
  }
  const bool complete = results::merge(shards, chosen.cases(), output);
  return tasks_succeeded(job, sbatch, complete) && complete;
}

}  // namespace opbench::sweep
