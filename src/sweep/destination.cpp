#include "sweep/destination.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <optional>

namespace opbench::sweep {
namespace {

namespace fs = std::filesystem;

/// Whether `name` is PREFIX_PID_TIME.json, and not a trace beside one or the file of a longer prefix.
bool is_named_from(const std::string& prefix, const fs::path& name) {
  const std::string stem = name.stem();
  if (name.extension() != ".json" || !stem.starts_with(prefix + '_')) return false;
  const auto numbers = stem.substr(prefix.size() + 1);
  return std::ranges::count(numbers, '_') == 1 &&
         numbers.find_first_not_of("0123456789_") == std::string::npos;
}

std::optional<fs::path> newest_with(const fs::path& prefix) {
  std::optional<fs::path> newest;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator("." / prefix.parent_path(), absent)) {
    if (!is_named_from(prefix.filename(), entry.path().filename())) continue;
    if (!newest || entry.last_write_time() > fs::last_write_time(*newest))
      newest = prefix.parent_path() / entry.path().filename();
  }
  return newest;
}

}  // namespace

fs::path Destination::chosen_file() const {
  if (!file.empty()) return file;
  const auto newest = append ? newest_with(prefix) : std::nullopt;
  return newest.value_or(fmt::format("{}_{}_{}.json", prefix, getpid(), std::time(nullptr)));
}

os::Existing Destination::existing() const {
  if (resume || append) return os::Existing::keep;
  return force ? os::Existing::replace : os::Existing::refuse;
}

}  // namespace opbench::sweep
