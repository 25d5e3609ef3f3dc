#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "protocol/measurement.h"
#include "spec/case/case.h"

// The lines of a result file. docs/results.md describes the format.
namespace opbench::results {

inline constexpr int format_version = 1;

/// Begins a run. A file has one for each run that wrote to it, and a row belongs to the last before it.
struct Header {
  Json run_options = Json::object(), sys_info = Json::object();
  std::string start_time;
  std::optional<int> format_version;  ///< PARAM's files have none.

  /// The run's options, typed. PARAM's runs count as warm, since its flush misses the data.
  protocol::Settings settings() const;
  /// A text field of sys_info, such as "hostname", "device_name" or "libtorch_version"; empty if absent.
  std::string fact(const std::string& name) const;
};
OPBENCH_JSON_FIELDS(Header, run_options, sys_info, start_time, format_version)

/// What differs between two runs and bears on their times, each as "threads: 1 and 4".
std::vector<std::string> differences(const Header& a, const Header& b);

enum class Status { ok, failed, crashed, timeout, skipped };
OPBENCH_ENUM_NAMES(Status, "ok", "failed", "crashed", "timeout", "skipped")

/// Whether a row with this status makes a run exit 1.
inline bool is_failure(Status status) { return status != Status::ok && status != Status::skipped; }

/// A hash of each file that a case reads, by the name that its config gives.
using Files = std::map<std::string, std::string>;

/// The names whose hashes differ, or that `now` lacks.
std::vector<std::string> changed_files(const Files& before, const Files& now);

/// One case, measured once.
struct Row {
  spec::Case subject;  ///< Files keep neither its origin nor its directory.
  int repeat = 0;
  Status status = Status::ok;
  std::string error;
  protocol::Measurement measurement;
  Files files;
  std::string host, device;
  Json extra = Json::object();           ///< Further fields of the line, such as "check".
  std::shared_ptr<const Header> header;  ///< Never null in a row that was read or that a sweep made.
};

/// Whether --check found its results wrong.
bool mismatched(const Row& row);

/// Equal for two rows when the later one replaces the earlier.
inline std::string identity(const std::string& key, int repeat) { return key + '/' + std::to_string(repeat); }
inline std::string identity(const Row& row) { return identity(row.subject.key, row.repeat); }

/// The row's line. `stats` is worked out from the samples.
Json line_of(const Row& row);

/// Reads opbench's rows and PARAM's, which have no key. Throws InputError.
Row row_from(Json line);

}  // namespace opbench::results
