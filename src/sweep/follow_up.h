#pragma once

#include <memory>
#include <string>
#include <vector>

#include "results/writer.h"
#include "sweep/options.h"

namespace opbench::sweep {

/// Work that follows a case's timing, such as a check, a trace or a profiler's batches. A run calls these
/// functions in order, one at a time, and never while that worker is being timed. It records how each case
/// went, so a follow-up needs no code of its own for resuming. The options and the file outlive the last
/// call.
class FollowUp {
 public:
  /// Files know it by `name`.
  explicit FollowUp(std::string name, results::FollowUpOptions options = {})
      : name(std::move(name)), options(std::move(options)) {}
  virtual ~FollowUp() = default;

  /// Before anything is written. Throws InputError to refuse the run.
  virtual void prepare(const Options&, client::Worker&) {}
  /// Then for each chosen case. It may refuse the run too.
  virtual void admit(const spec::Case&) const {}
  /// Whether a case that a resumed file has as done must be done again, since its product is gone.
  virtual bool has_lost(const spec::Case&) const { return false; }
  /// For each row of a resumed file that this follow-up will not be given.
  virtual void kept(const results::Row&) {}
  /// Once the header is in the file.
  virtual void begin(results::Writer&) {}
  /// Before the first repeat of each case is timed. It alone may be called on several threads at once.
  virtual void before_timing(protocol::Measure&) {}
  /// For the first repeat of each case whose timing did not fail, before its row is written. An exception
  /// means `failed`, and the timing is kept. `missing` puts the case off until `finish`, which must then
  /// write a results::LateAttempt.
  virtual results::State take(client::Worker&, results::Row&) = 0;
  /// After the last case, and after an interrupt, when any wait throws os::Interrupted again.
  virtual void finish(client::Worker&) {}
  /// Whether a case that it put off has failed or was left undone.
  virtual bool fell_short() const { return false; }

  const std::string name;
  const results::FollowUpOptions options;
};

using FollowUps = std::vector<std::unique_ptr<FollowUp>>;

}  // namespace opbench::sweep
