#pragma once

#include <filesystem>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include "os/process.h"

namespace opbench::sweep {

/// A sweep as a Slurm job array, one shard a task.
struct SlurmJob {
  std::vector<std::string> run_command;  ///< opbench and its flags, but for those that differ among tasks.
  std::map<std::string, std::filesystem::path> own_files;  ///< Flags such as --dump: each task gets its own.
  std::vector<std::string> sbatch_options;
  int shards = 1, cpus = 1;
  std::filesystem::path folder;  ///< Absolute. Holds each shard's results and log, and the script.

  std::filesystem::path shard_file(const std::string& index) const;
  /// An empty file that a task makes as it starts. Its shard cannot show that, as it may be an earlier job's.
  std::filesystem::path start_mark(const std::string& index) const;
  /// Whether the options, or sbatch's own variables, ask for a GPU or a whole node.
  bool asks_for_gpu() const;

  /// Whole in itself, so that `sbatch FILE` runs it. Throws InputError.
  std::string script() const;

  /// Prints the job's id as soon as it has one. With `wait`, returns once every task has ended, and
  /// sbatch then ends with the highest of their statuses. Throws InputError if Slurm refuses.
  os::Ending submit(bool wait, std::ostream& out) const;
  /// Of the job that was submitted last.
  std::vector<int> tasks_not_started() const;
};

}  // namespace opbench::sweep
