#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "protocol/measurement.h"
#include "results/follow_ups.h"
#include "results/header.h"
#include "results/replay.h"
#include "spec/case/case.h"

// The lines of a result file. docs/results.md describes the format.
namespace opbench::results {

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
  std::map<std::string, Attempt> follow_ups;  ///< Those that ended before the row was written, by name.
  std::optional<Check> check;
  std::map<std::string, Limit> roofline;  ///< By the name of the pass.
  std::optional<ReplayedStep> replay;     ///< In the first repeat of a replay.
  Json foreign = Json::object();          ///< Fields that other programs added, which a merge keeps.
  std::shared_ptr<const Header> header;   ///< Never null in a row that was read or that a sweep made.
};

/// Whether --check found its results wrong.
bool mismatched(const Row& row);

/// Whether its timing failed, or a follow-up that the row records.
bool failed(const Row& row);

/// "OP|CONFIG|BUILD|INPUT". A variant has its baseline's, and then "@NAME".
inline std::string full_id(const spec::Case& c) {
  return c.baseline_op() + '|' + c.id + (c.variant ? '@' + c.variant->name : "");
}

/// Equal for two rows when the later one replaces the earlier.
inline std::string identity(const std::string& key, int repeat) { return key + '/' + std::to_string(repeat); }
inline std::string identity(const Row& row) { return identity(row.subject.key, row.repeat); }

/// The row's line. `stats` is worked out from the samples.
Json line_of(const Row& row);

/// Reads opbench's rows and PARAM's, which have no key. Throws InputError.
Row row_from(Json line);

}  // namespace opbench::results
