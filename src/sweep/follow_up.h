#pragma once

#include <memory>
#include <vector>

#include "results/writer.h"
#include "sweep/options.h"

namespace opbench::sweep {

/// Work beside the timing, such as a check, a trace or a profiler's batches. A run calls these in order, one
/// at a time, and never while that worker is being timed. The options and the file outlive the last call.
class FollowUp {
 public:
  virtual ~FollowUp() = default;

  /// Before anything is written. Throws InputError to refuse the run.
  virtual void check(const Options&, client::Worker&) {}
  /// For each row that a resumed file already has, and that will not be run again.
  virtual void kept(const results::Row&) {}
  /// After `check`, for each chosen case that such a row has no failure for. True if the pass has work left
  /// for it: the run then goes on to `finish` even with nothing to time.
  virtual bool resumed(const spec::Case&) { return false; }
  /// Once the header is in the file.
  virtual void begin(results::Writer&, client::Worker&) {}
  /// For each case of the first repeat, whatever its status, before its row is written. An exception
  /// becomes a warning of the row and fails the run, and the timing is kept.
  virtual void after_case(client::Worker&, results::Row&) {}
  /// Once that row is in the file: the place for long work, which must not put a timing at risk.
  virtual void after_row(client::Worker&, const results::Row&) {}
  /// After the last case, and after an interrupt, when any wait throws os::Interrupted again.
  virtual void finish(client::Worker&) {}
  /// Whether what it found makes the run exit 1.
  virtual bool failed() const { return false; }
};

using FollowUps = std::vector<std::unique_ptr<FollowUp>>;

}  // namespace opbench::sweep
