#include "runtime/timing/sampler.h"

#include <ATen/Context.h>
#include <c10/core/GradMode.h>
#include <sys/resource.h>

#include <algorithm>

#include "runtime/device/vector_units.h"
#include "runtime/timing/gpu_warnings.h"

namespace opbench::timing {
namespace {

using protocol::Clock;
using protocol::Mode;

constexpr Milliseconds block_length(1);
/// A pre-fill lasts twice what the host last needed to queue its samples, and this margin.
constexpr Milliseconds prefill_margin(0.1);
/// A call that the host takes longer to queue is timed by the host's clock, which is then right.
constexpr Milliseconds longest_prefill(50);
/// How often a batch is queued, behind ever longer pre-fills, before the call is taken to wait for the
/// device.
constexpr int prefill_attempts = 4;
/// An interruption can spoil one look for an obstacle, so one must show this often in a row.
constexpr int probe_trials = 5;
/// What an observer's work leaves in the caches costs a sample of this length too little to matter.
constexpr Milliseconds too_long_to_disturb(10);

/// The most that the host's clock can read for work that all runs on the timed stream: launching it and
/// running it one after the other, with room for noise.
Milliseconds longest_host_time(Milliseconds launching, Milliseconds running, Milliseconds round_trip) {
  constexpr double noise_factor = 1.15;
  constexpr Milliseconds jitter(0.02);
  return noise_factor * (launching + running) + 2 * round_trip + jitter;
}

std::int64_t page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

}  // namespace

class Sampler::Observed {
 public:
  Observed(Observer& observer, Phase phase, protocol::Pass pass) : observer_(observer) {
    observer.begin(phase, pass);
  }
  Observed(const Observed&) = delete;
  Observed& operator=(const Observed&) = delete;
  ~Observed() { observer_.end(); }

 private:
  Observer& observer_;
};

Sampler::Sampler(device::Device& device, std::vector<TimedPass> sets, protocol::Pass pass,
                 const protocol::Settings& settings, Observer& observer)
    : device_(device),
      pass_(pass),
      settings_(settings),
      observer_(observer),
      launcher_(device, std::move(sets), settings),
      flushes_(settings.exec_mode == Mode::discrete && settings.cache == protocol::Cache::cold) {
  const c10::AutoGradMode grad(launcher_.grad_mode());
  if (flushes_) launcher_.expect_flushes();
  if (settings.cuda_graph) capture_graphs();
  if (settings.exec_mode == Mode::continuous) choose_block();
}

bool Sampler::launches_on_default_stream() {
  for (int trial = 0; trial < probe_trials; ++trial) {
    prepare(1);
    if (!device_.launches_on_default_stream([this] { launcher_.launch(); },
                                            2 * launch_time_ + prefill_margin))
      return false;
  }
  return true;
}

void Sampler::capture_graphs() {
  // Work on another stream would run once, during the capture, and be missing from every replay.
  probe();
  if (launches_on_default_stream()) obstacle_ = Obstacle::other_stream;
  if (obstacle_ == Obstacle::other_stream) {
    throw std::runtime_error(text::concat("this operator cannot be captured in a graph: ",
                                          explanation(obstacle_), "; run it without --cuda-graph"));
  }
  // A graph is one launch, however many kernels it holds.
  if (obstacle_ == Obstacle::waits) obstacle_ = Obstacle::none;
  queueing_time_.reset();
  launcher_.use_graphs();
  if (settings_.exec_mode == Mode::continuous) return;
  // Every set's graph is captured now, since a capture would drain a pre-filled queue, and launched once,
  // since the first launch uploads it.
  for (std::size_t set = 0; set < launcher_.set_count(); ++set) {
    launcher_.prepare(1);
    launcher_.launch();
  }
}

void Sampler::choose_block() {
  Observer nobody;
  // The better of two, since a first call may be slow, and any may be interrupted.
  const auto time_of = [&](std::int64_t calls) {
    const auto first = by_host_clock(Phase::warmup, calls, nobody);
    return std::min(first, by_host_clock(Phase::warmup, calls, nobody));
  };
  constexpr double most_growth = 8;
  for (block_ = launcher_.fit_block(1);;) {
    const double growth = std::min(block_length / time_of(block_), most_growth);
    const auto next = launcher_.fit_block(std::max<std::int64_t>(std::llround(growth * block_), 1));
    const bool settled = growth < 1.5 || next <= block_;
    block_ = next;
    if (settled) return release();
  }
}

void Sampler::probe() {
  if (!device_.asynchronous() || std::exchange(probed_, true)) return;
  const c10::AutoGradMode grad(launcher_.grad_mode());
  Observer nobody;
  const at::Generator& generator = at::globalContext().defaultGenerator(device_.torch_device());
  const auto drawn_before = generator.get_offset();
  by_host_clock(Phase::warmup, block_, nobody);
  draws_random_numbers_ = generator.get_offset() != drawn_before;

  // The host waits for the whole device, and events see one stream.
  const auto overheads = device_.overheads();
  int longer_by_host = 0, unseen = 0;
  for (int trial = 0; trial < probe_trials && std::max(longer_by_host, unseen) == trial; ++trial) {
    const Milliseconds by_host = by_host_clock(Phase::warmup, block_, nobody);
    run_batch(Phase::warmup, 1, nobody);
    release();
    if (obstacle_ != Obstacle::none) return;
    const Milliseconds by_events = device_.between(0, 1);
    longer_by_host += by_host > longest_host_time(launch_time_, by_events, overheads.round_trip);
    unseen += overheads.is_empty(by_events);
  }
  if (unseen == probe_trials) obstacle_ = Obstacle::unseen;
  if (longer_by_host == probe_trials) obstacle_ = Obstacle::other_stream;
}

bool Sampler::makes_only_views() {
  const c10::AutoGradMode grad(launcher_.grad_mode());
  return launcher_.makes_only_views();
}

void Sampler::prepare(std::int64_t calls) {
  // Counting costs a system call, which would disturb a short forward call. Only backward prepares much.
  const bool discounts_faults = pass_ == protocol::Pass::backward && settings_.exec_mode == Mode::discrete;
  if (discounts_faults) untimed_faults_ -= page_faults();
  launcher_.prepare(calls);
  if (discounts_faults) untimed_faults_ += page_faults();
  if (flushes_) device_.flush(launcher_.operands());
  device_.reset_peak_memory();
}

void Sampler::release() {
  device::begin_pause();
  if (flushes_) device_.forget(launcher_.outputs());
  launcher_.release();
}

/// Ends a sample that took `length`, once the device is idle.
void Sampler::finish(Phase phase, Observer& observer, Milliseconds length) {
  if (phase != Phase::measure || !observer.wants_to_inspect(pass_)) return release();
  untimed_faults_ -= page_faults();
  observer.inspect(pass_, launcher_);
  release();
  if (length < too_long_to_disturb) {
    // On a draw of its own, so that the recorded samples get the same ones as with no inspection.
    const std::uint64_t next = launcher_.next_draw();
    const std::int64_t discounted = untimed_faults_;
    Observer nobody;
    launcher_.go_to_draw(~next);
    by_host_clock(Phase::warmup, block_, nobody);
    release();
    launcher_.go_to_draw(next);
    untimed_faults_ = discounted;
  }
  untimed_faults_ += page_faults();
}

double Sampler::peak_mebibytes() {
  const auto peak = std::max(device_.memory().peak, launcher_.peak_at_capture());
  return peak > 0 ? static_cast<double>(peak - discounted_bytes_) / (1 << 20) : 0;
}

/// Leaves the outputs alive.
Milliseconds Sampler::by_host_clock(Phase phase, std::int64_t calls, Observer& observer) {
  prepare(calls);
  device_.synchronize();
  std::chrono::nanoseconds start{}, stop{};
  {
    const Observed observed(observer, phase, pass_);
    start = device_.now();
    launcher_.launch();
    device_.synchronize();
    stop = device_.now();
  }
  observer.returned(launcher_);
  return stop - start;
}

/// A launch queue holds about a thousand entries, so a batch is kept to a millisecond of the host's time.
std::size_t Sampler::batch_size() const {
  constexpr double most = 32;
  if (settings_.exec_mode != Mode::continuous_events) return 1;
  if (!device_.asynchronous()) return static_cast<std::size_t>(most);
  return queueing_time_ ? static_cast<std::size_t>(std::clamp(block_length / *queueing_time_, 1.0, most)) : 1;
}

Milliseconds Sampler::prefill(std::size_t samples) const {
  if (obstacle_ != Obstacle::none) return {};
  return std::min(2 * queueing_time_.value_or(Milliseconds()) * samples + prefill_margin, longest_prefill);
}

std::optional<protocol::Frequencies> Sampler::read_frequencies() {
  constexpr Milliseconds time_to_read(1);
  device_.occupy(time_to_read);
  last_reading_ = device_.now();
  return device_.frequencies();
}

void Sampler::read_frequencies_if_due(Phase phase) {
  constexpr Milliseconds interval(20);
  if (!watches_frequencies_ || phase != Phase::measure) return;
  if (last_reading_ && device_.now() - *last_reading_ < interval) return;
  if (const auto seen = read_frequencies()) readings_.push_back(*seen);
}

/// Sample n lies between marks 2n and 2n + 1. False if the device got to the first before the host had queued
/// the last. On a GPU the last sample is left for the caller to finish.
bool Sampler::try_batch(Phase phase, std::size_t samples, Observer& observer, KernelRecords* records) {
  const bool gpu = device_.asynchronous();
  std::chrono::nanoseconds began{}, launching{};
  for (std::size_t sample = 0; sample < samples; ++sample) {
    prepare(block_);
    if (records) {
      // The records cover streams that would not wait for the flush.
      device_.synchronize();
      records->open_window(prefill(samples));
    } else if (gpu && sample == 0) {
      device_.occupy(prefill(samples));
    }
    if (sample == 0) began = device_.now();
    {
      const Observed observed(observer, phase, pass_);
      device_.mark(2 * sample);
      if (gpu) launching -= device_.now();
      launcher_.launch();
      if (gpu) launching += device_.now();
      device_.mark(2 * sample + 1);
    }
    if (records) records->close_window();
    observer.returned(launcher_);
    if (!gpu)
      finish(phase, observer, device_.between(2 * sample, 2 * sample + 1));
    else if (sample + 1 < samples)
      release();
  }
  if (!gpu) return true;
  const bool in_time = !device_.reached(0);
  queueing_time_ = Milliseconds(device_.now() - began) / samples;
  launch_time_ = Milliseconds(launching) / samples;
  read_frequencies_if_due(phase);
  device_.synchronize();
  return in_time;
}

void Sampler::run_batch(Phase phase, std::size_t samples, Observer& observer, KernelRecords* records) {
  for (int attempt = 1; !try_batch(phase, samples, observer, records) && obstacle_ == Obstacle::none;
       ++attempt) {
    if (attempt < prefill_attempts) continue;
    obstacle_ = Obstacle::waits;
    return;
  }
}

void Sampler::by_marks(Phase phase, std::size_t count, Samples& samples) {
  const auto calls = static_cast<double>(block_);
  while (samples.times.size() < count) {
    const std::size_t batch = std::min(batch_size(), count - samples.times.size());
    run_batch(phase, batch, observer_);
    for (std::size_t sample = 0; sample < batch; ++sample)
      samples.times.push_back(device_.between(2 * sample, 2 * sample + 1).count() / calls);
    samples.memory.resize(samples.times.size(), peak_mebibytes());
    if (!device_.asynchronous()) continue;
    if (phase == Phase::measure) observations_.launch_time.push_back(launch_time_.count() / calls);
    finish(phase, observer_, Milliseconds(samples.times.back() * calls));
  }
}

void Sampler::by_kernel_records(Phase phase, std::size_t count, Samples& samples) {
  KernelRecords records(device_);
  std::vector<std::size_t> last_attempts;
  for (std::size_t sample = 0; sample < count; ++sample) {
    run_batch(phase, 1, observer_, &records);
    last_attempts.push_back(records.window_count() - 1);
    finish(phase, observer_, device_.between(0, 1));
  }
  const auto windows = records.stop();
  if (obstacle_ == Obstacle::none && std::ranges::any_of(windows, &KernelRecords::Window::overtook_prefill)) {
    obstacle_ = Obstacle::other_stream;
    by_kernel_records(phase, count, samples);
    return;
  }
  for (const std::size_t attempt : last_attempts) {
    const KernelRecords::Window& window = windows[attempt];
    // A call that waits for the device may choose its kernels by what it reads there.
    if (window.records != records_a_sample_.value_or(window.records) && obstacle_ != Obstacle::waits) {
      throw std::runtime_error(text::concat(
          "--metric kernel: the profiler gave ", *records_a_sample_, " records for one sample and ",
          window.records, " for another, so it loses some, or the calls differ. Use --metric device"));
    }
    if (phase == Phase::measure) records_a_sample_ = window.records;
    samples.times.push_back(window.length.count() / static_cast<double>(block_));
  }
}

void Sampler::take_by(Clock clock, Phase phase, std::size_t count, Samples& samples) {
  if (clock == Clock::kernel) return by_kernel_records(phase, count, samples);
  if (clock == Clock::device || (settings_.exec_mode == Mode::continuous_events && !device_.asynchronous()))
    return by_marks(phase, count, samples);
  while (samples.times.size() < count) {
    const Milliseconds length = by_host_clock(phase, block_, observer_);
    samples.times.push_back(length.count() / static_cast<double>(block_));
    samples.memory.push_back(peak_mebibytes());
    finish(phase, observer_, length);
    read_frequencies_if_due(phase);
  }
}

Samples Sampler::take(Clock clock, Phase phase, std::size_t count) {
  const c10::AutoGradMode grad(launcher_.grad_mode());
  device_.prepare_for_graphs(settings_.cuda_graph);
  if (clock != Clock::host) probe();
  Samples samples;
  samples.times.reserve(count);
  samples.memory.reserve(count);
  const std::int64_t faults_before = page_faults() - untimed_faults_;
  try {
    take_by(clock, phase, count, samples);
  } catch (c10::Error& error) {
    if (const std::uint64_t draw = launcher_.draw(); draw != 0 && settings_.new_values())
      error.add_context(text::concat("on values that --draw ", draw, " gives again"));
    throw;
  }
  if (phase == Phase::measure && clock == Clock::host) {
    observations_.calls += static_cast<std::int64_t>(count) * block_;
    observations_.page_faults += page_faults() - untimed_faults_ - faults_before;
  }
  samples.readings = std::exchange(readings_, {});
  return samples;
}

}  // namespace opbench::timing
