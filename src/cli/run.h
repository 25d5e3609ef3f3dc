#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cli/commands.h"
#include "sweep/run.h"

namespace opbench::cli {

// Flags that several commands share. What they are given must outlive the parse.

/// -c, --op, --axis, --variant, --set.
void add_source_flags(CLI::App& command, spec::Sources& sources);
/// -r, -s, --filter, --shard.
void add_selection_flags(CLI::App& command, sweep::Selection& selection);
/// --python, --worker.
void add_pytorch_flags(CLI::App& command, client::WorkerOptions& worker);
/// Those, and -d, --threads, --pin, --load, --timeout, --tf32, --autotune, --malloc, --flush-size.
void add_worker_flags(CLI::App& command, client::WorkerOptions& worker);
/// -w, -i, -b, --exec-mode, --cache, --max-time, --metric, --cuda-graph, --rotate, --seed, --no-grad.
void add_settings_flags(CLI::App& command, protocol::Settings& settings);

/// sweep::refuse_contradictions, for the flags that `command` was given.
void check_settings(const CLI::App& command, const protocol::Settings& settings,
                    const protocol::WorkerSetup& setup);

/// Adds the follow-ups that a feature's flags ask for, once they are parsed. Throws InputError.
using FollowUpMaker = std::function<void(sweep::FollowUps&)>;
FollowUpMaker add_check_flags(CLI::App& command);
FollowUpMaker add_profile_flags(CLI::App& command);

/// All that `opbench run` takes besides its configs.
struct RunFlags {
  sweep::Options options;
  report::Format format = report::Format::table;
  std::vector<FollowUpMaker> follow_up_makers;
  const CLI::App* command = nullptr;
};
std::shared_ptr<RunFlags> add_run_flags(CLI::App& command);

/// Throws InputError, also where the flags name no config.
spec::Sweep read_sweep(spec::Sources sources, const std::string& device);

/// Runs the sweep, logs how it ended and prints no table.
sweep::Outcome run_sweep(const spec::Sweep& sweep, const RunFlags& flags);
/// Logs where the results are, and gives the exit status.
Exit conclude(const sweep::Outcome& outcome);

}  // namespace opbench::cli
