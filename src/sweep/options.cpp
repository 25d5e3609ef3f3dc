#include "sweep/options.h"

#include <fmt/format.h>
#include <unistd.h>

#include "os/host.h"
#include "protocol/version.h"
#include "results/writer.h"
#include "spec/case/device.h"
#include "sweep/case_files.h"
#include "sweep/environment.h"

namespace opbench::sweep {
namespace {

results::RunOptions run_options(const Options& run, const protocol::WorkerInfo& worker) {
  results::RunOptions options{
      .setup = run.worker.setup,
      .settings = run.settings,
      .environment = kernel_environment(run.worker),
      .repeat = run.repeats,
      .shard = fmt::format("{}/{}", run.selection.shard.index, run.selection.shard.count),
      .timeout = run.worker.timeout,
      .command = run.command};
  options.setup.device = worker.device;
  for (const std::string& tag : run.tags)
    options.tags[tag.substr(0, tag.find('='))] = tag.substr(tag.find('=') + 1);
  if (!run.devices.empty()) options.devices = run.devices;
  return options;
}

/// By content, since a library may be moved, or rebuilt in place. One that the loader searches for has no
/// hash.
std::string identity_of(const std::filesystem::path& library) {
  const auto hash = hash_of_file(library);
  return library.filename().string() + (hash ? ' ' + *hash : "");
}

results::SystemInfo sys_info(const Options& run, const protocol::WorkerInfo& worker) {
  results::SystemInfo info{.hostname = os::host_name(),
                           .pid = getpid(),
                           .os = os::kernel_version(),
                           .cpu = os::cpu_model(),
                           .cpu_count = os::allowed_cpus().size(),
                           .memory_bytes = os::memory_bytes(),
                           .threads = run.worker.setup.threads,
                           .device = worker.device,
                           .device_name = worker.device_name,
                           .device_facts = worker.device_facts,
                           .libtorch_version = worker.libtorch_version,
                           .libtorch_build = worker.libtorch_build,
                           .libraries = std::vector<std::string>(),
                           .opbench_version = release,
                           .opbench_commit = commit,
                           .worker_commit = worker.opbench_commit};
  for (const auto& [level, bytes] : os::cache_bytes()) info.cache_bytes[fmt::format("L{}", level)] = bytes;
  for (const auto& library : run.worker.setup.libraries) info.libraries->push_back(identity_of(library));
  return info;
}

}  // namespace

void refuse_contradictions(const protocol::Settings& settings, const protocol::WorkerSetup& setup,
                           const std::function<bool(const std::string& flag)>& given) {
  if (spec::device_type(setup.device) == "cpu") {
    for (const char* flag : {"--cuda-graph", "--flush", "--flush-size", "--tf32", "--autotune"})
      if (given(flag)) throw InputError(fmt::format("{} needs a GPU: add -d cuda", flag));
    if (settings.metric == protocol::Clock::device || settings.metric == protocol::Clock::kernel)
      throw InputError(fmt::format("--metric {} needs a GPU: add -d cuda", name_of(settings.metric)));
  } else if (settings.metric == protocol::Clock::host &&
             settings.exec_mode == protocol::Mode::continuous_events) {
    throw InputError("continuous_events has only device time. For --metric host, use another --exec-mode");
  }
  if (settings.rotate && settings.cache == protocol::Cache::warm)
    throw InputError("--rotate makes data cold, so it cannot go with --cache warm or --cuda-l2-cache on");
  // PARAM's scripts give --cuda-l2-cache off in any mode.
  if (given("--cache") && settings.cache != settings.cache_state())
    throw InputError("the continuous modes never flush. For cold data there, use --rotate");
}

results::Header make_header(const Options& run, const protocol::WorkerInfo& worker) {
  return {run_options(run, worker), sys_info(run, worker), results::timestamp(), results::format_version};
}

}  // namespace opbench::sweep
