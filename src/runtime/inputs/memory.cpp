#include "runtime/inputs/memory.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <stdexcept>
#include <string>

#include "text/strings.h"
#include "text/units.h"

namespace opbench::inputs {
namespace {

constexpr double no_limit = std::numeric_limits<double>::infinity();

/// The number that follows the word `label` in a file, or that opens the file if `label` is empty.
double number_in(const std::filesystem::path& file, std::string_view label, double otherwise) {
  std::ifstream in(file);
  for (std::string word; word != label && in >> word;) {
  }
  double number = 0;
  return in >> number ? number : otherwise;
}

/// The tightest limit of this process's control group and those above it. Containers and Slurm set one.
double control_group_limit() {
  double limit = no_limit;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const auto fields = text::split(line, ':');
    if (fields.size() != 3 || !(fields[1].empty() || fields[1] == "memory")) continue;
    const std::filesystem::path root = "/sys/fs/cgroup/" + fields[1];
    const char* file = fields[1].empty() ? "memory.max" : "memory.limit_in_bytes";
    for (auto group = std::filesystem::path(fields[2]).relative_path();; group = group.parent_path()) {
      limit = std::min(limit, number_in(root / group / file, "", no_limit));
      if (group.empty()) break;
    }
  }
  return limit;
}

}  // namespace

void require_memory(double bytes, std::string_view what) {
  constexpr double not_worth_asking = 64 << 20;
  if (bytes < not_worth_asking) return;
  const double held = 1024 * number_in("/proc/self/status", "RssAnon:", 0);
  const double available =
      std::min(1024 * number_in("/proc/meminfo", "MemAvailable:", no_limit), control_group_limit() - held);
  if (bytes <= available) return;
  throw std::runtime_error(text::concat(what, " does not fit in memory: it needs ", text::bytes(bytes),
                                        ", and ", text::bytes(available), " is available"));
}

}  // namespace opbench::inputs
