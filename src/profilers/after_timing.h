#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "protocol/capture.h"
#include "sweep/follow_up.h"

namespace opbench::profilers {

/// Work that waits until every case is timed and the timing's worker is gone. Whatever a profiler loads,
/// hooks or breaks can then cost no timing.
class AfterTiming : public sweep::FollowUp {
 public:
  void check(const sweep::Options& run, client::Worker& worker) final;
  bool resumed(const spec::Case& c) override;
  void begin(results::Writer& file, client::Worker&) final { file_ = &file; }
  void after_row(client::Worker&, const results::Row& row) final;
  void finish(client::Worker& worker) final;
  bool failed() const final { return failed_; }

 protected:
  /// Before the sweep. Throws InputError.
  virtual void prepare(client::Worker& worker) = 0;
  /// `cases` are those that did not fail. After an interrupt, whatever waits throws os::Interrupted.
  virtual void run(client::Worker& worker, const std::vector<spec::Case>& cases) = 0;

  const sweep::Options& run_options() const { return *run_options_; }
  results::Writer& file() const { return *file_; }
  /// The run's -w and -i where it has them, and else these counts.
  protocol::Calls calls_of(const spec::Case& c, std::int64_t warmup, std::int64_t iteration) const;
  /// Asks a worker whether it can record, and gives the timing a fresh one. Throws InputError.
  static void check_kineto(client::Worker& worker, const std::optional<protocol::Cupti>& cupti);
  /// Logs it, and makes the run exit 1.
  void fail(const std::string& message);

 private:
  const sweep::Options* run_options_ = nullptr;
  results::Writer* file_ = nullptr;
  std::vector<spec::Case> cases_;
  bool failed_ = false;
};

}  // namespace opbench::profilers
