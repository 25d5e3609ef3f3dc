#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "protocol/capture.h"
#include "sweep/follow_up.h"

namespace opbench::profilers {

/// Work that waits until every case is timed and the timing's worker is gone. Whatever a profiler loads,
/// hooks or breaks can then cost no timing.
class AfterTiming : public sweep::FollowUp {
 public:
  using FollowUp::FollowUp;

  void prepare(const sweep::Options& run, client::Worker& worker) final;
  /// What is printed or written for all cases together is made again, whole, by each resume.
  bool has_lost(const spec::Case&) const override { return true; }
  void begin(results::Writer& file) final { file_ = &file; }
  results::State take(client::Worker&, results::Row& row) final;
  void finish(client::Worker& worker) final;
  bool fell_short() const final { return !undone_.empty(); }

 protected:
  /// Before the sweep. Throws InputError.
  virtual void get_ready(client::Worker& worker) = 0;
  /// `cases` are those that need it. Once it returns they are recorded as done, but for those that it gave to
  /// `fail` or `leave`. After an interrupt, whatever waits throws os::Interrupted.
  virtual void run(client::Worker& worker, const std::vector<spec::Case>& cases) = 0;

  const sweep::Options& run_options() const { return *run_options_; }
  results::Writer& file() const { return *file_; }
  /// The run's -w and -i where it has them, and else these counts.
  protocol::Calls calls_of(const spec::Case& c, std::int64_t warmup, std::int64_t iteration) const;
  /// Asks a worker whether it can record, and gives the timing a fresh one. Throws InputError.
  static void check_kineto(client::Worker& worker, const std::optional<protocol::Cupti>& cupti);
  /// Logs the message, and records the cases as failed until they are retried.
  void fail(std::span<const spec::Case> cases, const std::string& message);
  /// For a fault that is none of theirs: the run exits 1, and the cases stay missing, for any resume.
  void leave(std::span<const spec::Case> cases, const std::string& message);

 private:
  const sweep::Options* run_options_ = nullptr;
  results::Writer* file_ = nullptr;
  std::vector<spec::Case> cases_;
  std::set<std::string> undone_;  ///< Keys.
};

}  // namespace opbench::profilers
