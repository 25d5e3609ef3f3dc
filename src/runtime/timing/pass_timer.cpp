#include "runtime/timing/pass_timer.h"

#include <algorithm>

#include "os/host.h"
#include "stats/stopping.h"
#include "stats/summary.h"
#include "stats/warnings.h"

namespace opbench::timing {
namespace {

/// How long this thread has been ready to run with no CPU to run on. Zero where the kernel does not count.
Milliseconds time_preempted() {
  const auto fields = text::split(os::first_line("/proc/thread-self/schedstat").value_or(""), ' ');
  return std::chrono::nanoseconds(fields.size() < 2 ? 0 : std::stoll(fields[1]));
}

std::optional<double> lower(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::min(a, b) : std::max(a, b);
}

}  // namespace

/// When a series ends.
struct PassTimer::Rule {
  std::optional<std::int64_t> count;  ///< Where it is given, nothing else matters.
  std::size_t fewest, most;
  /// `satisfied` is not asked before this many samples or this long: a streak of neighbours says little.
  std::size_t enough_samples;
  Milliseconds enough_time;
  bool (*satisfied)(std::span<const double>);
};

PassTimer::PassTimer(device::Device& device, Sampler& sampler, const protocol::Settings& settings,
                     std::optional<protocol::Clocks>& clocks)
    : device_(device), sampler_(sampler), settings_(settings), clocks_(clocks) {}

void PassTimer::collect(const Rule& rule, Milliseconds budget, const std::vector<double>& samples,
                        const std::function<void(std::size_t)>& take) {
  if (rule.count) {
    const auto count = static_cast<std::size_t>(*rule.count);
    // A GPU's clocks are read between steps.
    const std::size_t step = device_.asynchronous() ? 32 : count;
    while (samples.size() < count) take(std::min(step, count - samples.size()));
    return;
  }
  const auto began = device_.now();
  take(rule.fewest);
  while (samples.size() < rule.most) {
    const Milliseconds spent = device_.now() - began;
    const double affordable = (budget - spent) / spent * static_cast<double>(samples.size());
    const bool may_stop = samples.size() >= rule.enough_samples || spent >= rule.enough_time;
    if (affordable < 1 || (may_stop && rule.satisfied(samples))) return;
    const std::size_t step = std::min(samples.size() / 4 + 1, rule.most - samples.size());
    take(static_cast<std::size_t>(std::min(static_cast<double>(step), affordable)));
  }
}

void PassTimer::note_clocks() {
  if (!device_.asynchronous()) return;
  if (clocks_read_ && device_.now() - *clocks_read_ < std::chrono::milliseconds(20)) return;
  const auto seen = device_.clocks();
  clocks_read_ = device_.now();
  if (!seen) return;
  if (!clocks_) clocks_.emplace();
  clocks_->core_mhz = lower(clocks_->core_mhz, seen->core_mhz);
  clocks_->memory_mhz = lower(clocks_->memory_mhz, seen->memory_mhz);
  for (const auto& reason : seen->throttle)
    if (std::ranges::count(clocks_->throttle, reason) == 0) clocks_->throttle.push_back(reason);
}

protocol::PassMeasurement PassTimer::measure(Milliseconds budget) {
  const Rule warming{settings_.warmup, 1, 2'000, 200, Milliseconds(25), stats::is_steady};
  const Rule sampling{settings_.iteration, 3, 10'000, 1'000, Milliseconds(100), stats::is_precise};
  const bool with_device = sampler_.has_device_time();
  protocol::PassMeasurement result{.metric = sampler_.metric(),
                                   .calls_per_sample = sampler_.calls_per_sample()};
  // A GPU's first call loads libraries and kernels, which can take seconds. It is not charged to the budget.
  if (device_.asynchronous()) {
    if (settings_.warmup != 0) sampler_.sample_time(Phase::warmup, 1, result.warmup);
    device_.clocks();
  }
  const auto began = device_.now();
  const auto left = [&] { return budget - (device_.now() - began); };
  const Milliseconds preempted_before = time_preempted();

  collect(warming, budget / 4, result.warmup.time,
          [&](std::size_t count) { sampler_.sample_time(Phase::warmup, count, result.warmup); });
  collect(sampling, with_device ? left() / 2 : left(), result.measure.time, [&](std::size_t count) {
    sampler_.sample_time(Phase::measure, count, result.measure);
    note_clocks();
  });
  if (with_device) {
    collect(sampling, left(), result.measure.device_time, [&](std::size_t count) {
      sampler_.sample_device_time(Phase::measure, count, result.measure);
      note_clocks();
    });
  }

  spent_ = device_.now() - began;
  // In less than a time slice, one wake-up would look like a busy machine.
  if (spent_ > Milliseconds(10)) preempted_share_ = (time_preempted() - preempted_before) / spent_;
  if (const auto& tally = sampler_.tally(); tally.calls > 0)
    result.page_faults = static_cast<double>(tally.page_faults) / static_cast<double>(tally.calls);
  return result;
}

std::vector<std::string> PassTimer::warnings(const protocol::PassMeasurement& measured) const {
  if (measured.samples().empty()) return {};
  const bool by_events = settings_.exec_mode == protocol::Mode::continuous_events;
  const bool by_marks = by_events || measured.metric == protocol::Metric::device;
  auto found =
      stats::warnings(measured.samples(),
                      {.clock_resolution = by_marks ? device_.mark_resolution() : device::host_resolution(),
                       .calls_per_sample = static_cast<double>(measured.calls_per_sample),
                       .preempted_share = preempted_share_,
                       .adaptive = !settings_.iteration});

  constexpr Milliseconds cost_of_fault(0.001);
  const double faults = measured.page_faults.value_or(0);
  if (faults >= 8 && faults * cost_of_fault.count() > 0.05 * stats::median(measured.measure.time)) {
    found.push_back(
        text::concat("page faults: a call takes ", std::llround(faults),
                     ", so the time includes the kernel's work of giving memory; to leave it out, warm up "
                     "with --malloc retain, or give the operator an out= tensor"));
  }

  const auto& tally = sampler_.tally();
  const auto& on_device = by_events ? measured.measure.time : measured.measure.device_time;
  if (tally.late_samples > 0) {
    found.push_back(
        "synchronises: the call waits for the device, or queues more than the queue holds, so its device "
        "time includes the host's part; see its kernels with --nsys or --rocprof");
  } else if (!tally.launch_time.empty() && stats::median(tally.launch_time) > stats::median(on_device)) {
    found.push_back(text::concat(
        "launch-bound: the host needs ", text::duration(Milliseconds(stats::median(tally.launch_time))),
        " to queue a call that runs in ", text::duration(Milliseconds(stats::median(on_device))),
        "; eager code will not reach the device time, and --cuda-graph may"));
  }
  return found;
}

}  // namespace opbench::timing
