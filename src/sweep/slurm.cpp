#include "sweep/slurm.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <ostream>

#include "os/interrupt.h"
#include "os/output.h"
#include "os/process.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::sweep {
namespace {

/// An #SBATCH line is no shell text: sbatch reads it, and knows only quotes and backslashes.
std::string directive(const std::vector<std::string>& words) {
  std::string line = "#SBATCH";
  for (const auto& word : words) {
    if (word.find_first_of("\n\r") != std::string::npos)
      throw InputError("sbatch cannot be given a line break, as in " + text::shell_quote(word));
    const bool plain = !word.empty() && word.find_first_of(" \t\"'\\#") == std::string::npos;
    line += plain ? " " : " \"";
    for (const char c : word) line += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    line += plain ? "" : "\"";
  }
  return line + '\n';
}

/// Slurm fills in what follows a % in a log's name, and drops backslashes.
std::string log_pattern(const std::filesystem::path& folder) {
  if (folder.string().find('\\') != std::string::npos)
    throw InputError("Slurm cannot write logs under " + folder.string() +
                     ", for its backslash. Choose another --output");
  std::string pattern;
  for (const char c : folder.string()) pattern.append(c == '%' ? 2 : 1, c);
  return pattern + "/shard_%a.log";
}

/// With --parsable, sbatch prints "ID" or "ID;CLUSTER" on a line among its messages.
std::string job_id_in(const std::string& output) {
  for (const auto& whole : text::split(output.substr(0, output.rfind('\n') + 1), '\n')) {
    auto line = text::trim(whole);
    if (constexpr std::string_view lead = "Submitted batch job "; line.starts_with(lead))
      line.remove_prefix(lead.size());
    const auto id = line.substr(0, line.find(';'));
    if (!id.empty() && id.find_first_not_of("0123456789") == std::string::npos) return std::string(line);
  }
  return "";
}

bool asks_for(const SlurmJob& job, const std::vector<std::string>& options,
              const std::vector<const char*>& variables) {
  const auto is_given = [&](const std::string& option) {
    return std::ranges::any_of(job.sbatch_options,
                               [&](const auto& word) { return word.starts_with(option); });
  };
  return std::ranges::any_of(options, is_given) ||
         std::ranges::any_of(variables, [](const char* name) { return std::getenv(name) != nullptr; });
}

/// The user's own --array may only limit how many tasks run at once.
void check_options(const std::vector<std::string>& words, const std::string& tasks) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word.starts_with("--wrap") || (i == 0 && !word.starts_with('-')))
      throw InputError("sbatch's " + word + " would replace the job that opbench makes");
    if (!word.starts_with("-a") && !word.starts_with("--array")) continue;
    const bool apart = (word == "-a" || word == "--array") && i + 1 < words.size();
    const std::string given = apart ? words[i + 1] : word.substr(word[1] == 'a' ? 2 : word.find('=') + 1);
    if (given.substr(0, given.find('%')) != tasks) {
      throw InputError(
          fmt::format("sbatch's --array={} does not fit --shards, whose tasks are {}. It may only "
                      "add a limit, as --array={}%2",
                      given, tasks, tasks));
    }
  }
}

std::vector<std::string> own_options(const SlurmJob& job) {
  const auto tasks = fmt::format("0-{}", job.shards - 1);
  check_options(job.sbatch_options, tasks);
  std::vector<std::string> options{"--job-name=opbench", "--array=" + tasks, "--requeue",
                                   "--open-mode=append", "--output=" + log_pattern(job.folder)};
  // sbatch refuses both ways of asking for CPUs together.
  if (job.cpus > 1 && !asks_for(job, {"--cpus-per-gpu"}, {"SBATCH_CPUS_PER_GPU"}))
    options.push_back(fmt::format("--cpus-per-task={}", job.cpus));
  return options;
}

/// As shell text: --dump t.h5f gives t_shard_3_of_8.h5f.
std::string own_file_flags(const SlurmJob& job) {
  std::string flags;
  for (const auto& [flag, path] : job.own_files) {
    const auto stem = std::filesystem::path(path).replace_extension().string();
    flags += ' ' + text::shell_quote(flag + '=' + stem);
    if (job.shards > 1) flags += fmt::format("\"_shard_${{SLURM_ARRAY_TASK_ID}}_of_{}\"", job.shards);
    if (path.has_extension()) flags += text::shell_quote(path.extension().string());
  }
  return flags;
}

}  // namespace

std::filesystem::path SlurmJob::shard_file(const std::string& index) const {
  return folder / fmt::format("shard_{}_of_{}.json", index, shards);
}

std::filesystem::path SlurmJob::start_mark(const std::string& index) const {
  return shard_file(index).replace_extension("started");
}

std::vector<int> SlurmJob::tasks_not_started() const {
  std::vector<int> tasks;
  for (int index = 0; index < shards; ++index)
    if (!exists(start_mark(std::to_string(index)))) tasks.push_back(index);
  return tasks;
}

bool SlurmJob::asks_for_gpu() const {
  return asks_for(
      *this, {"-G", "--gpus", "--gres", "--tres-per-task", "--exclusive"},
      {"SBATCH_GPUS", "SBATCH_GPUS_PER_NODE", "SBATCH_GPUS_PER_TASK", "SBATCH_GRES", "SBATCH_EXCLUSIVE"});
}

std::string SlurmJob::script() const {
  std::string text = "#!/bin/sh\n";
  for (const auto& option : own_options(*this)) text += directive({option});
  if (!sbatch_options.empty()) text += directive(sbatch_options);
  return text +
         fmt::format(
             "cd {} || exit 2\n"
             "folder={}\n"
             ": >\"$folder/{}\"\n"
             "# A task that is run again, as after pre-emption, goes on where it stopped.\n"
             "exec {}{} --shard \"$SLURM_ARRAY_TASK_ID/{}\" --resume \"$folder/{}\"\n",
             text::shell_quote(std::filesystem::current_path().string()), text::shell_quote(folder.string()),
             start_mark("${SLURM_ARRAY_TASK_ID}").filename().string(), text::shell_command(run_command),
             own_file_flags(*this), shards, shard_file("${SLURM_ARRAY_TASK_ID}").filename().string());
}

os::Ending SlurmJob::submit(bool wait, std::ostream& out) const {
  if (!os::find_program("sbatch"))
    throw InputError(
        "sbatch is not on PATH. Submit from a Slurm login node, or take the script with --print");
  const std::string text = script();
  std::filesystem::create_directories(folder);
  os::write_file(folder / "job.sh", text);
  for (int index = 0; index < shards; ++index) std::filesystem::remove(start_mark(std::to_string(index)));

  // SBATCH_* variables override a script's options, and the command line overrides them. To a pipe, sbatch
  // would print the id only as it exits.
  os::Command command{.argv = {"sbatch", "--parsable"}, .on_terminal = true};
  if (wait) command.argv.emplace_back("--wait");
  for (const auto& options : {own_options(*this), sbatch_options, {folder / "job.sh"}})
    command.argv.insert(command.argv.end(), options.begin(), options.end());
  os::catch_interrupts();
  os::Process sbatch(command);
  std::string output, id;
  std::optional<os::Ending> ending;
  while (!ending) {
    ending = sbatch.wait(output, id.empty() ? os::Deadline(Seconds(0.1)) : os::Deadline());
    if (!id.empty()) continue;
    id = job_id_in(output);
    if (!id.empty()) out << id << '\n' << std::flush;
  }
  std::erase(output, '\r');
  const auto said = text::trim(output);
  // With --wait, sbatch's status is that of the tasks, so only an id tells that it took the job.
  if (id.empty()) {
    const bool too_many = said.find("Invalid job array specification") != std::string::npos;
    throw InputError(
        fmt::format("sbatch did not take the job: {}{}", said,
                    too_many ? "\n--shards can be at most the cluster's MaxArraySize, 1001 by default. "
                               "`scontrol show config` gives it"
                             : ""));
  }
  if (said.find('\n') != std::string::npos) spdlog::warn("sbatch: {}", said);
  return *ending;
}

}  // namespace opbench::sweep
