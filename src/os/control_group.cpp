#include "os/control_group.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <vector>

#include "text/strings.h"

namespace opbench::os {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

std::vector<std::filesystem::path> groups_of(const std::string& controller,
                                             const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "ID:CONTROLLER,...:PATH". That of version 2 names no controller.
  for (std::string line; std::getline(groups, line);) {
    const auto fields = text::split(line, ':');
    if (fields.size() < 3) continue;
    const bool unified = fields[1].empty();
    if (!unified && std::ranges::count(text::split(fields[1], ','), controller) == 0) continue;
    const std::filesystem::path own = line.substr(line.find('/'));
    for (auto group = own.relative_path();; group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / (unified ? "" : controller) / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

/// The file's number at `position`. Version 2 writes no limit as "max", and version 1 as -1.
double limit_in(const std::filesystem::path& file, int position = 0) {
  std::ifstream in(file);
  double number = 0;
  for (int read = 0; read <= position; ++read) in >> number;
  return in && number > 0 ? number : unlimited;
}

}  // namespace

double memory_limit_bytes(const std::filesystem::path& root) {
  double limit = unlimited;
  for (const auto& group : groups_of("memory", root))
    limit = std::min({limit, limit_in(group / "memory.max"), limit_in(group / "memory.limit_in_bytes")});
  return limit;
}

double cpu_quota(const std::filesystem::path& root) {
  double cpus = unlimited;
  for (const auto& group : groups_of("cpu", root)) {
    const double quota = std::min(limit_in(group / "cpu.max"), limit_in(group / "cpu.cfs_quota_us"));
    const double period = std::min(limit_in(group / "cpu.max", 1), limit_in(group / "cpu.cfs_period_us"));
    if (period < unlimited) cpus = std::min(cpus, quota / period);
  }
  return cpus;
}

}  // namespace opbench::os
