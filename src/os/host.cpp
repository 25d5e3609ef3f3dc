#include "os/host.h"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

#include "text/strings.h"

namespace opbench::os {
namespace {

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace

std::string host_name() { return system_names().nodename; }

std::string kernel_version() {
  const auto names = system_names();
  return text::concat(names.sysname, ' ', names.release, ' ', names.machine);
}

std::string cpu_model() {
  std::ifstream info("/proc/cpuinfo");
  // AArch64 has no model name, only a part number.
  for (std::string line; std::getline(info, line);) {
    const auto value = text::trim(std::string_view(line).substr(line.find(':') + 1));
    if (line.starts_with("model name")) return std::string(value);
    if (line.starts_with("CPU part")) return text::concat(system_names().machine, " part ", value);
  }
  return system_names().machine;
}

std::int64_t memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

std::map<int, std::int64_t> cache_bytes() {
  std::map<int, std::int64_t> sizes;
  for (int index = 0;; ++index) {
    const std::filesystem::path folder = text::concat("/sys/devices/system/cpu/cpu0/cache/index", index);
    const auto level = first_line(folder / "level"), kibibytes = first_line(folder / "size");
    if (!level || !kibibytes) return sizes;
    if (first_line(folder / "type") != "Instruction")
      sizes[std::stoi(*level)] = std::stoll(*kibibytes) * 1024;
  }
}

std::vector<int> allowed_cpus() {
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  return cpus;
}

std::optional<std::string> first_line(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (std::string line; std::getline(file, line)) return line;
  return std::nullopt;
}

std::int64_t resident_bytes() {
  std::int64_t mapped_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace opbench::os
