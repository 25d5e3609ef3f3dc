#include "runtime/inputs/memory.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <stdexcept>
#include <string>

#include "os/control_group.h"
#include "text/strings.h"
#include "text/units.h"

namespace opbench::inputs {
namespace {

constexpr double no_limit = std::numeric_limits<double>::infinity();

/// The number that follows the word `label` in a file.
double number_in(const std::filesystem::path& file, std::string_view label, double otherwise) {
  std::ifstream in(file);
  for (std::string word; word != label && in >> word;) {
  }
  double number = 0;
  return in >> number ? number : otherwise;
}

}  // namespace

void require_memory(double bytes, std::string_view what) {
  constexpr double not_worth_asking = 64 << 20;
  if (bytes < not_worth_asking) return;
  const double held = 1024 * number_in("/proc/self/status", "RssAnon:", 0);
  const double available =
      std::min(1024 * number_in("/proc/meminfo", "MemAvailable:", no_limit), os::memory_limit_bytes() - held);
  if (bytes <= available) return;
  throw std::runtime_error(text::concat(what, " does not fit in memory: it needs ", text::bytes(bytes),
                                        ", and ", text::bytes(available), " is available"));
}

}  // namespace opbench::inputs
