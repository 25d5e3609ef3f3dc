#include "sweep/options.h"

#include <fmt/format.h>
#include <unistd.h>

#include "os/host.h"
#include "protocol/version.h"
#include "results/writer.h"
#include "sweep/file_hashes.h"

namespace opbench::sweep {
namespace {

Json run_options(const Options& run, const protocol::WorkerInfo& worker) {
  Json options = run.worker.setup;
  options.update(run.settings);
  options["device"] = worker.device;
  if (!run.devices.empty()) options["devices"] = run.devices;
  options["cache"] = run.settings.cache_state();
  options["repeat"] = run.repeats;
  options["shard"] = fmt::format("{}/{}", run.selection.shard.index, run.selection.shard.count);
  write_field(options, "timeout", run.worker.timeout);
  options["command"] = run.command;
  // PARAM's names, for the programs that read its files.
  options["pass_type"] = run.settings.backward ? "backward" : "forward";
  options["op_exec_mode"] = run.settings.exec_mode;
  options["cuda_l2_cache"] = run.settings.cache == protocol::Cache::warm;
  for (const char* name : {"warmup", "iteration"}) options.emplace(name, nullptr);
  return options;
}

/// By content, since a library may be moved, or rebuilt in place. One that the loader searches for has no
/// hash.
std::string identity_of(const std::filesystem::path& library) {
  const auto hash = hash_of_file(library);
  return library.filename().string() + (hash ? ' ' + *hash : "");
}

Json sys_info(const Options& run, const protocol::WorkerInfo& worker) {
  Json info = Json::object(), caches = Json::object();
  for (const auto& [level, bytes] : os::cache_bytes()) caches[fmt::format("L{}", level)] = bytes;
  info["hostname"] = os::host_name();
  info["pid"] = getpid();
  info["os"] = os::kernel_version();
  info["cpu"] = os::cpu_model();
  info["cpu_count"] = os::allowed_cpus().size();
  info["cache_bytes"] = caches;
  info["memory_bytes"] = os::memory_bytes();
  info["threads"] = run.worker.setup.threads;
  info["device"] = worker.device;
  info["device_name"] = worker.device_name;
  info["device_facts"] = worker.device_facts;
  info["libtorch_version"] = worker.libtorch_version;
  info["libtorch_build"] = worker.libtorch_build;
  info["libraries"] = Json::array();
  for (const auto& library : run.worker.setup.libraries) info["libraries"].push_back(identity_of(library));
  info["opbench_version"] = release;
  info["opbench_commit"] = commit;
  info["worker_commit"] = worker.opbench_commit;
  return info;
}

}  // namespace

results::Header make_header(const Options& run, const protocol::WorkerInfo& worker) {
  return {run_options(run, worker), sys_info(run, worker), results::timestamp(), results::format_version};
}

}  // namespace opbench::sweep
