#include "sweep/diagnosis.h"

#include <fmt/format.h>

#include <cmath>
#include <fstream>

#include "os/control_group.h"
#include "os/host.h"
#include "text/plural.h"

namespace opbench::sweep {
namespace {

using protocol::Finding;
using protocol::Health;

Finding noted_if(bool noisy, std::string name, const std::string& seen, const std::string& remedy) {
  return {std::move(name), noisy ? Health::note : Health::ok, noisy ? seen + "; " + remedy : seen};
}

bool is_virtual(const std::filesystem::path& root) {
  std::ifstream info(root / "proc/cpuinfo");
  for (std::string line; std::getline(info, line);)
    if (line.starts_with("flags")) return line.find(" hypervisor") != std::string::npos;
  return false;
}

void add_gpus(client::WorkerOptions options, std::vector<Finding>& found) try {
  for (int index = 0, count = 1; index < count; ++index) {
    options.setup.device = fmt::format("cuda:{}", index);
    const auto info = client::Worker(options).info();
    const Json& facts = info.device_facts;
    count = info.device_count;
    found.push_back(
        {info.device, Health::ok,
         fmt::format("{}, {}, {} of memory, {} of L2, driver {}", info.device_name,
                     facts.value("architecture", ""), text::bytes(facts.value("memory_bytes", 0.0)),
                     text::bytes(facts.value("l2_bytes", 0.0)), facts.value("driver_release", "unknown"))});
    const auto mode = facts.value("compute_mode", "default");
    found.push_back(noted_if(mode != "default", info.device + " compute mode", mode,
                             "only one process may use the card, and ab needs one for each side"));
    if (facts.contains("other_processes")) {
      const int others = facts["other_processes"];
      found.push_back(noted_if(others > 0, info.device + " other processes", std::to_string(others),
                               "their kernels take turns with the timed ones: stop them"));
    }
  }
} catch (const InputError& error) {
  found.push_back({"gpu", Health::skipped, error.what()});
}

}  // namespace

std::vector<Finding> diagnose_host(const std::filesystem::path& root) {
  const auto read = [&](const char* path) { return os::first_line(root / path); };
  std::vector<Finding> found;
  if (const auto governor = read("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"))
    found.push_back(noted_if(governor != "performance", "frequency governor", *governor,
                             "the clock follows the load: choose performance"));
  const auto no_turbo = read("sys/devices/system/cpu/intel_pstate/no_turbo");
  if (const auto boost = read("sys/devices/system/cpu/cpufreq/boost"); no_turbo || boost) {
    const bool on = no_turbo == "0" || boost == "1";
    found.push_back(noted_if(on, "turbo", on ? "on" : "off",
                             "the clock follows the temperature: turn it off for steadier times"));
  }
  if (const auto smt = read("sys/devices/system/cpu/smt/active"))
    found.push_back(noted_if(smt == "1", "hardware threads", smt == "1" ? "on" : "off",
                             "use --pin, and keep that core's sibling idle"));
  if (const auto load = read("proc/loadavg")) {
    const double running = std::strtod(load->c_str(), nullptr);
    const auto cpus = os::allowed_cpus().size();
    found.push_back(noted_if(running > 0.25 * static_cast<double>(cpus), "load",
                             fmt::format("{:.2f} on {}", running, text::counted(cpus, "CPU")),
                             "stop other work, or compare with opbench ab"));
  }
  if (const double quota = os::cpu_quota(root); std::isfinite(quota))
    found.push_back(
        noted_if(true, "CPU quota", text::counted(quota, "CPU"), "threads beyond it are paused in mid-call"));
  if (const auto clock = read("sys/devices/system/clocksource/clocksource0/current_clocksource")) {
    const bool slow = clock == "hpet" || clock == "acpi_pm" || clock == "jiffies";
    found.push_back(noted_if(slow, "clock source", *clock,
                             "it is slow to read: time short calls with --exec-mode continuous"));
  }
  if (read("sys/devices/system/node/node1/cpulist"))
    found.push_back(noted_if(true, "memory nodes", "several", "use --pin to stay on one"));
  if (is_virtual(root))
    found.push_back(
        noted_if(true, "virtual machine", "yes", "other guests share the caches: compare with opbench ab"));
  return found;
}

std::vector<Finding> diagnose_worker(const client::WorkerOptions& options, bool self_test) {
  client::Worker worker(options);
  const auto info = worker.info();
  std::vector<std::string> caches;
  for (const auto& [level, bytes] : os::cache_bytes())
    caches.push_back(fmt::format("L{} {}", level, text::bytes(bytes)));
  std::vector<Finding> found{
      {"worker", Health::ok,
       fmt::format("{} ({})", text::shell_command(options.command()), info.opbench_commit)},
      {"libtorch", Health::ok, fmt::format("{} in {}", info.libtorch_version, info.libtorch_path)},
      {"cpu", Health::ok,
       fmt::format("{}, {}, {}", os::cpu_model(), text::counted(os::allowed_cpus().size(), "CPU"),
                   text::join(caches, ", "))}};
  // It would count as another process on its card, and in an exclusive mode keep the next one out.
  if (info.device_count > 0) worker.stop();
  add_gpus(options, found);
  if (!self_test) return found;
  try {
    for (auto& finding : worker.ask(protocol::SelfTest{})) {
      finding.name = fmt::format("self-test on {}: {}", info.device, finding.name);
      found.push_back(std::move(finding));
    }
  } catch (const client::RequestError& error) {
    found.push_back({"self-test", Health::failed, error.what()});
  }
  return found;
}

}  // namespace opbench::sweep
