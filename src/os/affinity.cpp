#include "os/affinity.h"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "os/host.h"
#include "text/strings.h"

namespace opbench::os {
namespace {

namespace fs = std::filesystem;

constexpr pid_t this_thread = 0;

cpu_set_t set_of(const std::vector<int>& cpus) {
  cpu_set_t set{};
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  return set;
}

void move_thread(pid_t thread, const std::vector<int>& cpus) {
  const cpu_set_t set = set_of(cpus);
  if (!cpus.empty()) sched_setaffinity(thread, sizeof set, &set);
}

bool thread_is_confined_to(pid_t thread, const std::vector<int>& cpus) {
  const cpu_set_t wanted = set_of(cpus);
  cpu_set_t allowed{};
  const bool has_ended = sched_getaffinity(thread, sizeof allowed, &allowed) != 0;
  return has_ended || CPU_EQUAL(&allowed, &wanted);
}

/// A process may end while its folder is read, and that is no error here.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code gone;
  for (fs::directory_iterator entry(folder, gone), end; entry != end; entry.increment(gone))
    entries.push_back(*entry);
  return entries;
}

/// Those of a process and of its descendants.
std::vector<pid_t> threads_under(pid_t process) {
  std::vector<pid_t> threads;
  for (const fs::path& thread : entries_of(text::concat("/proc/", process, "/task"))) {
    threads.push_back(std::stoi(thread.filename()));
    std::ifstream children(thread / "children");
    for (pid_t child = 0; children >> child;)
      std::ranges::copy(threads_under(child), std::back_inserter(threads));
  }
  return threads;
}

/// As "node0". Empty where the kernel knows of none.
std::string numa_node_of(int cpu) {
  for (const fs::path& entry : entries_of(text::concat("/sys/devices/system/cpu/cpu", cpu)))
    if (std::string name = entry.filename(); name.starts_with("node")) return name;
  return {};
}

}  // namespace

std::vector<int> neighbours_of(int cpu) {
  std::vector<int> cpus = allowed_cpus();
  const std::string node = numa_node_of(cpu);
  std::erase_if(cpus, [&](int other) { return other == cpu || numa_node_of(other) != node; });
  return cpus;
}

bool pin_this_thread(const std::vector<int>& cpus) {
  // The kernel drops CPUs that it cannot give, and succeeds if any is left.
  move_thread(this_thread, cpus);
  return thread_is_confined_to(this_thread, cpus);
}

void move_process(pid_t process, const std::vector<int>& cpus) {
  for (const pid_t thread : threads_under(process)) move_thread(thread, cpus);
}

bool is_confined_to(pid_t process, const std::vector<int>& cpus) {
  return std::ranges::all_of(threads_under(process),
                             [&](pid_t thread) { return thread_is_confined_to(thread, cpus); });
}

JoinedCpus::JoinedCpus(const std::vector<int>& cpus) : before_(allowed_cpus()) {
  move_thread(this_thread, cpus);
}

JoinedCpus::~JoinedCpus() { move_thread(this_thread, before_); }

}  // namespace opbench::os
