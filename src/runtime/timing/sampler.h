#pragma once

#include <cstdint>
#include <vector>

#include "protocol/measurement.h"
#include "runtime/device/device.h"
#include "runtime/timing/launcher.h"
#include "runtime/timing/observer.h"

namespace opbench::timing {

/// Takes the samples of one pass, as docs/timing.md defines them. How many is its caller's business.
class Sampler {
 public:
  /// `sets` holds the pass once for each input set. The device and the observer must outlive the sampler.
  /// In continuous mode this makes calls, to find the length of a block.
  Sampler(device::Device& device, std::vector<Work> sets, protocol::Pass pass,
          const protocol::Settings& settings, Observer& observer);

  /// Appends `count` samples to the series' `time` and `memory`.
  void sample_time(Phase phase, std::size_t count, protocol::Series& series);
  /// Appends `count` samples to its `device_time`. Only where has_device_time.
  void sample_device_time(Phase phase, std::size_t count, protocol::Series& series);

  bool has_device_time() const;
  /// The series that the settings ask for, of those that there are. Never automatic.
  protocol::Metric metric() const;
  std::int64_t calls_per_sample() const { return block_; }
  bool makes_only_views();
  /// Leaves memory that is the harness's own out of the peak.
  void discount_memory(std::int64_t bytes) { discounted_bytes_ += bytes; }

  /// What was seen beside the measured samples.
  struct Tally {
    std::int64_t calls = 0, page_faults = 0;
    std::int64_t late_samples = 0;    ///< The device began them before they were wholly queued.
    std::vector<double> launch_time;  ///< The host's milliseconds to queue one call.
  };
  const Tally& tally() const { return tally_; }

 private:
  class Observed;
  void choose_block();
  void prepare(std::int64_t calls);
  void finish();
  Milliseconds by_host_clock(Phase phase, std::int64_t calls, Observer& observer);
  std::size_t batch_size() const;
  void by_marks(Phase phase, std::size_t samples, std::vector<double>& times);
  bool queue_batch(Phase phase, std::size_t samples);
  double peak_mebibytes();

  device::Device& device_;
  protocol::Pass pass_;
  protocol::Settings settings_;
  Observer& observer_;
  Launcher launcher_;
  bool flushes_;
  std::int64_t block_ = 1, discounted_bytes_ = 0;
  std::optional<Milliseconds> queueing_time_;  ///< What the host took for each sample of the last batch.
  bool waits_for_device_ = false;              ///< No pre-fill was long enough, so none will be.
  std::int64_t untimed_faults_ = 0;
  Tally tally_;
};

}  // namespace opbench::timing
