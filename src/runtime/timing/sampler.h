#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "protocol/measurement.h"
#include "runtime/device/device.h"
#include "runtime/timing/kernel_records.h"
#include "runtime/timing/launcher.h"
#include "runtime/timing/observer.h"

namespace opbench::timing {

/// What keeps a pair of events from giving a call's device time.
enum class Obstacle {
  none,
  waits,         ///< The call waits for the device, or fills its queue, so the host's time lies between them.
  other_stream,  ///< It leaves work on a stream that the timed one does not wait for.
  unseen,        ///< It queues nothing on the timed stream: either no work at all, or all of it elsewhere.
};

struct Samples {
  std::vector<double> times, memory;  ///< As in a protocol::Series.
  /// Each reading of a GPU's state during them, if the sampler watches that.
  std::vector<protocol::Frequencies> readings;
};

/// Takes the samples of one pass, as docs/timing.md defines them. How many is its caller's business.
///
/// The pre-fill. On an idle GPU the start event fires as soon as it is recorded, and the interval then holds
/// the time that the host takes to launch the kernels, which for a small operator is most of it. So a kernel
/// that only waits is queued first, and the host queues the start event, the calls and the end event behind
/// it. The device then runs them with no gaps:
///
///     host:    pre-fill, start, call, end, (has the start event fired?), synchronize
///     device:  [ pre-fill .............................. ] start [ kernels ] end
///
/// If the start event has fired by the time all is queued, the pre-fill was too short, and the sample is
/// taken again behind a longer one. A kernel that waited for the host to release it would need no guess, but
/// would deadlock with a call that waits for the device. Such a call outlasts every pre-fill, and is found
/// that way.
class Sampler {
 public:
  /// `sets` holds the pass once for each input set. The device and the observer must outlive the sampler.
  /// For blocks and graphs this makes calls, to find a block's length and to capture.
  Sampler(device::Device& device, std::vector<TimedPass> sets, protocol::Pass pass,
          const protocol::Settings& settings, Observer& observer);

  /// On a CPU the clock must be the host's.
  Samples take(protocol::Clock clock, Phase phase, std::size_t count);

  /// Where samples get new values, the next gets those of this draw, and the others follow.
  void go_to_draw(std::uint64_t draw) { launcher_.go_to_draw(draw); }

  /// On a GPU, makes the first call, which loads kernels, and a few more that look for an obstacle. Nobody
  /// observes them. It does so once, and `take` does it before it uses a GPU's clocks.
  void probe();
  Obstacle obstacle() const { return obstacle_; }
  /// Makes measured samples come with readings of the GPU's frequencies.
  void watch_frequencies() { watches_frequencies_ = device_.asynchronous(); }

  /// One more reading, of a device that is kept busy for it: an idle card lowers its frequencies.
  std::optional<protocol::Frequencies> read_frequencies();

  std::int64_t calls_per_sample() const { return block_; }
  bool makes_only_views();
  /// Whether each replay of its graph first runs kernels that set a random generator's state.
  bool seeds_its_graph() const { return settings_.cuda_graph && draws_random_numbers_; }
  /// Leaves memory that is the harness's own out of the peak.
  void discount_memory(std::int64_t bytes) { discounted_bytes_ += bytes; }

  /// What was seen beside the measured samples.
  struct Observations {
    std::int64_t calls = 0, page_faults = 0;  ///< Of the samples by the host's clock.
    std::vector<double> launch_time;          ///< The host's milliseconds to queue one call.
  };
  const Observations& observations() const { return observations_; }

 private:
  class Observed;
  bool launches_on_default_stream();
  void capture_graphs();
  void choose_block();
  void prepare(std::int64_t calls);
  void release();
  void finish(Phase phase, Observer& observer, Milliseconds length);
  void take_by(protocol::Clock clock, Phase phase, std::size_t count, Samples& samples);
  Milliseconds by_host_clock(Phase phase, std::int64_t calls, Observer& observer);
  void by_marks(Phase phase, std::size_t count, Samples& samples);
  void by_kernel_records(Phase phase, std::size_t count, Samples& samples);
  std::size_t batch_size() const;
  Milliseconds prefill(std::size_t samples) const;
  bool try_batch(Phase phase, std::size_t samples, Observer& observer, KernelRecords* records);
  void run_batch(Phase phase, std::size_t samples, Observer& observer, KernelRecords* records = nullptr);
  void read_frequencies_if_due(Phase phase);
  double peak_mebibytes();

  device::Device& device_;
  protocol::Pass pass_;
  protocol::Settings settings_;
  Observer& observer_;
  Launcher launcher_;
  bool flushes_;
  std::int64_t block_ = 1, discounted_bytes_ = 0, untimed_faults_ = 0;
  Observations observations_;

  // For a GPU.
  bool probed_ = false, draws_random_numbers_ = false, watches_frequencies_ = false;
  Obstacle obstacle_ = Obstacle::none;
  std::optional<Milliseconds> queueing_time_;  ///< What the host took for each sample of the last batch.
  Milliseconds launch_time_{};                 ///< The part of that which went to the calls themselves.
  std::optional<std::size_t> records_a_sample_;
  std::optional<std::chrono::nanoseconds> last_reading_;
  std::vector<protocol::Frequencies> readings_;
};

}  // namespace opbench::timing
