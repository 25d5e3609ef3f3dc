#include "sweep/destination.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <ctime>
#include <set>

#include "results/reader.h"
#include "sweep/file_hashes.h"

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

fs::path file_for(const Destination& destination) {
  if (!destination.file.empty()) return destination.file;
  const auto newest = destination.append ? newest_with(destination.prefix) : std::nullopt;
  return newest.value_or(fmt::format("{}_{}_{}.json", destination.prefix, getpid(), std::time(nullptr)));
}

results::Existing existing_results(const Destination& destination) {
  if (destination.resume || destination.append) return results::Existing::keep;
  return destination.force ? results::Existing::replace : results::Existing::refuse;
}

Finished finished_rows(const fs::path& file, const Destination& destination, const results::Header& header,
                       const Chosen& chosen, const FollowUps& follow_ups) {
  Finished finished;
  if (existing_results(destination) != results::Existing::keep || !fs::is_regular_file(file)) return finished;

  std::set<std::string> differing;
  OutdatedRows outdated(chosen);
  int repeats = 0;
  std::shared_ptr<const results::Header> compared;
  const auto note_row = [&](const results::Row& row) {
    // A run that wrote no row, as one that was stopped at once for a wrong flag, binds nothing.
    if (std::exchange(compared, row.header) != row.header)
      for (auto& difference : results::differences(*row.header, header))
        differing.insert(std::move(difference));
    repeats = std::max(repeats, row.repeat + 1);
    if (!destination.resume) return;
    if (!row.header->format_version)
      throw InputError(file.string() +
                       " was written by PARAM, whose times are not taken as opbench's are. Use a new file");
    const bool failure = results::is_failure(row.status), mismatch = results::mismatched(row);
    if (outdated.note(row) || ((failure || mismatch) && destination.retry_failed)) {
      finished.erase(identity(row));
      return;
    }
    finished[identity(row)] = {failure, mismatch, row.subject.count.value_or(0)};
    for (const auto& pass : follow_ups) pass->kept(row);
  };
  results::scan(file, {.row = note_row});

  if (outdated.size() > 0) {
    spdlog::info("{} rows are out of date, since these files have changed: {}", outdated.size(),
                 text::join(outdated.changed_files(), ", "));
  }
  const bool replaces_rows = !destination.resume || outdated.size() > 0;
  if (const int now = header.run_options.value("repeat", 1); replaces_rows && repeats > now) {
    spdlog::warn("{} has {} repeats, and this run replaces only {}. Reports will mix it with the older ones",
                 file.string(), repeats, now);
  }
  if (differing.empty()) return finished;
  const auto message =
      fmt::format("{} and this run differ in {}", file.string(), text::join(differing, "; "));
  if (destination.resume)
    throw InputError("cannot resume: " + message + ". Run as before, or use a new file");
  spdlog::warn("{}. A new row replaces an older one of the same case", message);
  return finished;
}

}  // namespace opbench::sweep
