#include "profilers/batches/runner.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <span>

#include "os/interrupt.h"
#include "os/output.h"
#include "profilers/batches/batch_file.h"
#include "profilers/batches/installed_tools.h"
#include "profilers/batches/shell_words.h"
#include "profilers/csv.h"
#include "spec/case/device.h"
#include "spec/syntax/encoding.h"
#include "text/plural.h"

namespace opbench::profilers {
namespace {

/// Whether no shell would change the word, and no tool's expansion of %p or @env@.
bool is_plain(const std::string& word) {
  return text::shell_quote(word) == word && word.find_first_of("%@:") == std::string::npos;
}

void log_command(const std::filesystem::path& folder, const std::string& line) {
  os::Output log(folder / "commands.txt", os::Existing::keep);
  log.write(line + '\n');
  log.commit();
}

std::string how_it_ended(const os::Finished& finished) {
  return finished.timed_out ? "did not end within the time that --timeout allows its batch"
                            : finished.ending.describe();
}

RangeProfiles of_cases(RangeProfiles all, std::span<const spec::Case> cases, std::int64_t calls) {
  RangeProfiles kept;
  for (const auto& c : cases) {
    for (const auto pass : protocol::all_passes) kept.insert(all.extract(range_name(c, pass)));
  }
  for (auto& [range, profile] : kept) {
    if (profile.calls == 0) profile.calls = calls;  // The tool did not see the ranges.
  }
  return kept;
}

}  // namespace

Runner::Runner(Tool tool, const ToolOptions& options, const BatchOptions& batch, const sweep::Options& run,
               const client::Worker& worker)
    : tool_(std::move(tool)), worker_(worker.options()) {
  const ToolStatus status = examine(tool_, options.bin, batch.environment);
  if (!status.starts) throw InputError("--" + status.name + ": " + status.detail);
  launch_.program = status.program;
  launch_.cache = run.settings.cache_state();
  calls_ = {.settings = run.settings,
            .warmup = options.warmup.value_or(tool_.warmup),
            .iteration = options.iteration.value_or(tool_.iteration),
            .least_time = options.iteration ? 0 : tool_.least_time};
  user_environment_ = with_folder_on_path(batch.environment, status.program);
  read_arguments(options, batch);
  if (batch.device) choose_device(*batch.device, worker);
  if ((tool_.sees == Sees::kernels || tool_.sees == Sees::kernels_and_ranges) &&
      spec::device_type(worker_.setup.device) == "cpu")
    spdlog::warn("--{} sees only GPU kernels, and the device is the CPU. Did you mean -d cuda, or --perf?",
                 status.name);
}

void Runner::read_arguments(const ToolOptions& options, const BatchOptions& batch) {
  if (!options.args_file.empty()) {
    const std::string name = fmt::format("--{}-args-file {}", tool_.name, options.args_file);
    if (!std::ifstream(options.args_file) || std::filesystem::is_directory(options.args_file))
      throw InputError(name + ": it cannot be read");
    os::protect_input(options.args_file);
    launch_.user_args = split_as_shell(spec::to_utf8(contents_of(options.args_file)), name);
    for (const auto& option : tool_.reserved) {
      if (launch_.user_gave({option}))
        throw InputError(fmt::format("{}: opbench sets {} itself. Take it out", name, option));
    }
  }
  Strings& child = launch_.child = split_as_shell(batch.command, "--batch-cmd");
  const bool own_worker = child.empty();
  if (own_worker) child = worker_.command();
  const auto program = os::find_program(child[0]);
  if (!program) throw InputError("--batch-cmd: " + child[0] + " was not found");
  child[0] = std::filesystem::absolute(*program);
  if (!tool_.reparses_command) return;
  if (own_worker && child.size() > 1) {
    // A Python finds its environment by the path that started it, so its folder's folder is what is linked.
    const std::filesystem::path python = child[0], environment = python.parent_path().parent_path();
    child[0] = plain(environment) / python.lexically_relative(environment);
    for (auto& path : std::span(child).subspan(1)) path = plain(path);
  }
  child[0] = plain(child[0]);
  for (const auto& word : child) {
    if (text::shell_quote(word) != word)
      throw InputError(fmt::format(
          "--batch-cmd: {} hands its command to a shell, which would change {}. Put the command in a script",
          launch_.program, text::shell_quote(word)));
  }
}

/// The index counts among the GPUs that this run sees, so that a batch stays within a job's allocation.
void Runner::choose_device(int index, const client::Worker& worker) {
  const bool on_gpu = worker_.setup.device != "cpu";
  if (on_gpu && index >= worker.info().device_count)
    throw InputError(fmt::format("--batch-cuda-device {}: this host shows {}, counted from 0", index,
                                 text::counted(worker.info().device_count, "GPU")));
  const std::string name =
      std::getenv("HIP_VISIBLE_DEVICES") != nullptr ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
  const char* visible = std::getenv(name.c_str());
  const Strings listed = visible != nullptr && *visible != 0 ? text::split(visible, ',') : Strings();
  if (!listed.empty() && index >= std::ssize(listed))
    throw InputError(fmt::format("--batch-cuda-device {}: {} lists only {}", index, name,
                                 text::counted(listed.size(), "GPU")));
  worker_.environment.push_back(name + "=" + (listed.empty() ? std::to_string(index) : listed[index]));
  if (on_gpu) worker_.setup.device = "cuda:0";
}

/// The path itself, or a link to it where a tool would mangle its name.
std::filesystem::path Runner::plain(const std::filesystem::path& path) {
  if (is_plain(path)) return path;
  if (!links_) links_.emplace();
  auto link = links_->path() / std::to_string(link_count_++);
  if (!is_plain(link))
    throw InputError("a profiler would mangle " + link.string() +
                     ". Set TMPDIR to a folder with a plain name");
  std::filesystem::create_symlink(path, link);
  return link;
}

os::Finished Runner::execute(os::Command command, const std::filesystem::path& folder,
                             std::size_t cases) const {
  // Numbers follow the locale.
  command.environment =
      worker_.full_environment() + Strings{"LC_ALL=C"} + command.environment + user_environment_;
  const Strings start = command.directory.empty() ? Strings{"env"} : Strings{"env", "-C", command.directory};
  log_command(folder, text::shell_command(start + command.environment + command.argv));
  spdlog::debug("running {}", text::shell_command(command.argv));
  constexpr double start_and_save = 10;
  const auto limit =
      worker_.timeout
          ? std::optional(
                Seconds((*worker_.timeout * static_cast<double>(cases) + start_and_save) * tool_.worker_runs))
          : std::nullopt;
  return os::run(command, limit);
}

std::string Runner::missing_data(const RangeProfiles& profiles, std::span<const spec::Case> cases) const {
  if (profiles.empty()) return "recorded none of the cases";
  const bool kernels_expected = tool_.sees != Sees::any_ranges || worker_.setup.device != "cpu";
  if (kernels_expected &&
      std::ranges::all_of(profiles, [](const auto& entry) { return entry.second.kernels.empty(); }))
    return tool_.sees == Sees::functions ? "took no sample within a call" : "saw no kernel within a call";
  for (const auto& c : cases) {
    if (tool_.sees != Sees::kernels && !profiles.contains(range_name(c, protocol::Pass::forward)))
      return "recorded nothing of " + sweep::full_id(c);
  }
  return "";
}

BatchOutcome Runner::run(std::span<const spec::Case> cases, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  Launch launch = launch_;
  launch.folder = plain(std::filesystem::absolute(folder));
  if (launch.folder != std::filesystem::absolute(folder))
    log_command(folder, "# " + launch.folder.string() + " was a link to this folder.");
  launch.child.push_back(launch.folder / "batch.jsonl");
  launch.run = [&](const Strings& argv) {
    auto finished = execute({argv}, folder, cases.size());
    if (!finished.ok())
      throw std::runtime_error(fmt::format("`{} {}` {}:\n{}", tool_.name, argv[1], how_it_ended(finished),
                                           output_tail(finished.output)));
    return std::move(finished.output);
  };
  std::vector<protocol::Profile> requests;
  for (const auto& c : cases) {
    requests.push_back({calls_, tool_.log ? tool_.log(launch) : std::nullopt});
    requests.back().calls.subject = c;
  }
  os::Output batch(launch.child.back(), os::Existing::replace);
  write_batch(batch, worker_.setup, requests);

  const os::Command command = tool_.command(launch);
  BatchOutcome outcome{.command = command.argv};
  const os::Finished finished = execute(command, folder, cases.size());
  os::write_file(folder / "output.txt", finished.output);
  std::string problem = "wrote no report";
  if (const auto report = tool_.report(launch); exists(report) && !finished.timed_out) {
    outcome.report = (folder / report.lexically_relative(launch.folder)).lexically_normal();
    try {
      if (tool_.read) outcome.profiles = of_cases(tool_.read(launch), cases, calls_.iteration);
      problem = tool_.read ? missing_data(outcome.profiles, cases) : "";
    } catch (const os::Interrupted&) {
      throw;
    } catch (const os::WriteError&) {
      throw;
    } catch (const std::exception& error) {
      problem = fmt::format("wrote a report that cannot be read: {}", error.what());
    }
  }
  if (finished.ok() && problem.empty()) return outcome;

  const auto remedy = remedy_for(tool_, finished.output);
  outcome.hopeless = remedy && !finished.ok();
  outcome.error = fmt::format(
      "{} {}{}. Its words:\n{}\n{}. The command and all its output are in {}", launch.program,
      how_it_ended(finished),
      problem.empty() || finished.timed_out ? "" : (finished.ok() ? ", but " : " and ") + problem,
      output_tail(finished.output),
      finished.timed_out
          ? "Raise --timeout"
          : remedy.value_or(
                finished.ok()
                    ? "Check that the cases run on the tool's kind of device, that they do more than "
                      "make views, and that no option filters them out"
                    : "Run the command by hand to see more"),
      folder.string());
  return outcome;
}

}  // namespace opbench::profilers
