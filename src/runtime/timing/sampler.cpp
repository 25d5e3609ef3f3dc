#include "runtime/timing/sampler.h"

#include <c10/core/GradMode.h>
#include <sys/resource.h>

#include <algorithm>

namespace opbench::timing {
namespace {

using protocol::Metric;
using protocol::Mode;

constexpr Milliseconds block_length(1);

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

Sampler::Sampler(device::Device& device, std::vector<Work> sets, protocol::Pass pass,
                 const protocol::Settings& settings, Observer& observer)
    : device_(device),
      pass_(pass),
      settings_(settings),
      observer_(observer),
      launcher_(device, std::move(sets), settings.cuda_graph),
      flushes_(settings.exec_mode == Mode::discrete && settings.cache == protocol::Cache::cold) {
  const c10::AutoGradMode grad(launcher_.grad_mode());
  if (settings.exec_mode == Mode::continuous) {
    choose_block();
  } else if (settings.cuda_graph) {
    // Every set's graph is captured now, since a capture would drain a pre-filled queue, and launched once,
    // since the first launch uploads it.
    for (std::size_t set = 0; set < launcher_.set_count(); ++set) {
      launcher_.prepare(1);
      launcher_.launch();
    }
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
    if (settled) return;
  }
}

bool Sampler::has_device_time() const {
  return device_.asynchronous() && settings_.exec_mode != Mode::continuous_events;
}

Metric Sampler::metric() const {
  return has_device_time() && settings_.metric != Metric::host ? Metric::device : Metric::host;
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

void Sampler::finish() {
  observer_.returned(launcher_);
  if (flushes_) device_.forget(launcher_.outputs());
  launcher_.release();
}

double Sampler::peak_mebibytes() {
  const auto peak = std::max(device_.memory().peak, launcher_.peak_at_capture());
  return peak > 0 ? static_cast<double>(peak - discounted_bytes_) / (1 << 20) : 0;
}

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
  finish();
  return stop - start;
}

/// A launch queue holds about a thousand entries, so a batch is kept to a millisecond of the host's time.
std::size_t Sampler::batch_size() const {
  constexpr double most = 32;
  if (!device_.asynchronous()) return static_cast<std::size_t>(most);
  return queueing_time_ ? static_cast<std::size_t>(std::clamp(block_length / *queueing_time_, 1.0, most)) : 1;
}

/// False if the device got to the first sample before the host had queued the last.
bool Sampler::queue_batch(Phase phase, std::size_t samples) {
  constexpr Milliseconds margin(0.1);
  const Milliseconds expected = waits_for_device_ ? Milliseconds() : queueing_time_.value_or(Milliseconds());
  std::chrono::nanoseconds began{}, launching{};
  for (std::size_t sample = 0; sample < samples; ++sample) {
    prepare(block_);
    if (sample == 0 && device_.asynchronous()) device_.occupy(2 * expected * samples + margin);
    if (sample == 0) began = device_.now();
    {
      const Observed observed(observer_, phase, pass_);
      device_.mark(2 * sample);
      if (device_.asynchronous()) launching -= device_.now();
      launcher_.launch();
      if (device_.asynchronous()) launching += device_.now();
      device_.mark(2 * sample + 1);
    }
    finish();
  }
  const bool in_time = !device_.asynchronous() || !device_.reached(0);
  queueing_time_ = Milliseconds(device_.now() - began) / samples;
  if (in_time && phase == Phase::measure && device_.asynchronous())
    tally_.launch_time.push_back(Milliseconds(launching).count() / static_cast<double>(samples * block_));
  device_.synchronize();
  return in_time;
}

void Sampler::by_marks(Phase phase, std::size_t samples, std::vector<double>& times) {
  // Each attempt pre-fills for twice what the last one took. A call that waits for the device outlasts any.
  bool in_time = queue_batch(phase, samples);
  for (int retries = 3; !in_time && !waits_for_device_ && retries > 0; --retries)
    in_time = queue_batch(phase, samples);
  waits_for_device_ = waits_for_device_ || !in_time;
  if (!in_time && phase == Phase::measure) tally_.late_samples += static_cast<std::int64_t>(samples);
  for (std::size_t sample = 0; sample < samples; ++sample)
    times.push_back(device_.between(2 * sample, 2 * sample + 1).count() / static_cast<double>(block_));
}

void Sampler::sample_time(Phase phase, std::size_t count, protocol::Series& series) {
  const c10::AutoGradMode grad(launcher_.grad_mode());
  const std::size_t wanted = series.time.size() + count;
  const std::int64_t faults_before = page_faults() - untimed_faults_;
  while (series.time.size() < wanted) {
    if (settings_.exec_mode == Mode::continuous_events)
      by_marks(phase, std::min(batch_size(), wanted - series.time.size()), series.time);
    else
      series.time.push_back(by_host_clock(phase, block_, observer_).count() / static_cast<double>(block_));
    series.memory.resize(series.time.size(), peak_mebibytes());
  }
  if (phase != Phase::measure) return;
  tally_.calls += static_cast<std::int64_t>(count) * block_;
  tally_.page_faults += page_faults() - untimed_faults_ - faults_before;
}

void Sampler::sample_device_time(Phase phase, std::size_t count, protocol::Series& series) {
  const c10::AutoGradMode grad(launcher_.grad_mode());
  for (std::size_t sample = 0; sample < count; ++sample) by_marks(phase, 1, series.device_time);
}

}  // namespace opbench::timing
