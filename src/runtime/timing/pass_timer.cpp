#include "runtime/timing/pass_timer.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <thread>

#include "os/host.h"
#include "runtime/timing/gpu_warnings.h"
#include "runtime/timing/sample_warnings.h"
#include "stats/stopping.h"
#include "stats/summary.h"

namespace opbench::timing {
namespace {

using protocol::Clock;

/// A GPU's samples are judged throttled or not, and retaken, in steps of at most this many.
constexpr std::size_t gpu_step = 32;
/// Long enough for a power limiter, which averages over tens of milliseconds, to let go.
constexpr Milliseconds cooling_pause(50);
/// In less than this, one wake-up would look like a busy machine.
constexpr Milliseconds time_slice(10);
/// The warm-up counts its draws from 0. Measured samples begin here, however long it was.
constexpr std::uint64_t first_measured_draw = 10'000;
/// More than a turn has samples. A pool's windows come again after a power of two, so this is odd.
constexpr std::uint64_t draws_of_a_turn = 10'007;

/// How long this thread has been ready to run with no CPU to run on. Zero where the kernel does not count.
Milliseconds time_preempted() {
  const auto fields = text::split(os::first_line("/proc/thread-self/schedstat").value_or(""), ' ');
  return std::chrono::nanoseconds(fields.size() < 2 ? 0 : std::stoll(fields[1]));
}

std::optional<double> lower(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::min(a, b) : std::max(a, b);
}

void keep_worst(const protocol::Frequencies& seen, protocol::Frequencies& worst) {
  worst.core_mhz = lower(worst.core_mhz, seen.core_mhz);
  worst.memory_mhz = lower(worst.memory_mhz, seen.memory_mhz);
  for (const auto& reason : seen.throttle)
    if (std::ranges::count(worst.throttle, reason) == 0) worst.throttle.push_back(reason);
}

template <typename T>
void append(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

}  // namespace

/// When a series ends.
struct PassTimer::StoppingRule {
  std::optional<std::int64_t> count;  ///< Where it is given, nothing else matters.
  std::size_t fewest, most;
  /// `satisfied` is not asked before this many samples or this long: a streak of neighbours says little.
  std::size_t enough_samples;
  Milliseconds enough_time;
  bool (*satisfied)(std::span<const double>);
};

PassTimer::PassTimer(device::Device& device, std::unique_ptr<Sampler> sampler,
                     const protocol::Settings& settings)
    : device_(device), sampler_(std::move(sampler)), settings_(settings) {
  result_.calls_per_sample = sampler_->calls_per_sample();
  sampler_->watch_frequencies();
}

/// In the order they are sampled. The profiler comes last, since it slows the launches that the others time.
std::vector<Clock> PassTimer::clocks() const {
  const bool by_events = device_.asynchronous() && sampler_->obstacle() == Obstacle::none;
  std::vector<Clock> clocks;
  if (!by_events || settings_.exec_mode != protocol::Mode::continuous_events) clocks.push_back(Clock::host);
  if (by_events) clocks.push_back(Clock::device);
  if (settings_.metric == Clock::kernel) clocks.push_back(Clock::kernel);
  return clocks;
}

Clock PassTimer::metric() const {
  if (settings_.metric == Clock::automatic) return clocks().back();
  if (settings_.metric == Clock::device && sampler_->obstacle() != Obstacle::none) {
    throw std::runtime_error(
        text::concat("--metric device cannot time this case: ", explanation(sampler_->obstacle()),
                     ". Use --metric host or kernel"));
  }
  return settings_.metric;
}

Samples PassTimer::take_unthrottled(Clock clock, Phase phase, std::size_t count) {
  const auto is_throttled = [](const protocol::Frequencies& seen) { return !seen.throttle.empty(); };
  for (;;) {
    const auto began = device_.now();
    Samples samples = sampler_->take(clock, phase, count);
    if (!device_.asynchronous() || time_for_retakes_ <= Milliseconds()) return samples;
    if (const auto at_the_end = sampler_->read_frequencies()) samples.readings.push_back(*at_the_end);
    const Milliseconds retake = device_.now() - began + cooling_pause;
    if (std::ranges::none_of(samples.readings, is_throttled) || retake > time_for_retakes_) return samples;
    time_for_retakes_ -= retake;
    retaken_ += std::ssize(samples.times);
    std::this_thread::sleep_for(cooling_pause);
  }
}

void PassTimer::add_samples(Clock clock, Phase phase, std::size_t count) {
  protocol::Series& series = phase == Phase::warmup ? result_.warmup : result_.measure;
  while (count > 0) {
    const std::size_t step = device_.asynchronous() ? std::min(count, gpu_step) : count;
    const Samples samples = take_unthrottled(clock, phase, step);
    std::vector<double>& times = series.times[clock];
    if (series.memory.size() == times.size() && clock == clocks().front())
      append(series.memory, samples.memory);
    append(times, samples.times);
    append(readings_, samples.readings);
    count -= step;
  }
}

void PassTimer::collect(const StoppingRule& rule, Milliseconds budget, Clock clock, Phase phase) {
  const std::vector<double>& samples =
      (phase == Phase::warmup ? result_.warmup : result_.measure).times[clock];
  const auto began = device_.now();
  add_samples(clock, phase, rule.count ? static_cast<std::size_t>(*rule.count) : rule.fewest);
  while (!rule.count && samples.size() < rule.most) {
    const Milliseconds spent = device_.now() - began;
    const double affordable = (budget - spent) / spent * static_cast<double>(samples.size());
    const bool may_stop = samples.size() >= rule.enough_samples || spent >= rule.enough_time;
    if (affordable < 1 || (may_stop && rule.satisfied(samples))) return;
    // Each step of kernel time starts and stops the profiler, so those steps are fewer and longer.
    const std::size_t growth = clock == Clock::kernel ? 3 * samples.size() : samples.size() / 4 + 1;
    const std::size_t step = std::min(growth, rule.most - samples.size());
    add_samples(clock, phase, static_cast<std::size_t>(std::min(static_cast<double>(step), affordable)));
  }
}

Milliseconds PassTimer::measure(Milliseconds budget) {
  const StoppingRule warming{.count = settings_.warmup,
                             .fewest = 1,
                             .most = 2'000,
                             .enough_samples = 200,
                             .enough_time = Milliseconds(25),
                             .satisfied = stats::is_steady};
  const StoppingRule sampling{.count = settings_.iteration,
                              .fewest = 3,
                              .most = 10'000,
                              .enough_samples = 1'000,
                              .enough_time = Milliseconds(100),
                              .satisfied = stats::is_precise};
  // A GPU's first call loads libraries and kernels, which can take seconds. It is not charged to the budget.
  if (settings_.warmup != 0) sampler_->probe();
  auto began = device_.now();
  const Milliseconds preempted_before = time_preempted();

  collect(warming, budget / 4, clocks().front(), Phase::warmup);
  sampler_->go_to_draw(first_measured_draw);
  // Sampling may bring an obstacle to light, and so change the list.
  for (;;) {
    std::vector<Clock> pending = clocks();
    std::erase_if(pending, [&](Clock clock) { return result_.measure.times.contains(clock); });
    if (pending.empty()) break;
    if (pending.front() == Clock::kernel) {
      // Nor is the profiler's first start.
      const auto starting = device_.now();
      sampler_->take(Clock::kernel, Phase::warmup, 1);
      began += device_.now() - starting;
    }
    const Milliseconds share = (budget - (device_.now() - began)) / pending.size();
    time_for_retakes_ = share / 2;
    collect(sampling, share, pending.front(), Phase::measure);
  }

  const Milliseconds spent = device_.now() - began;
  watched_ = spent;
  preempted_ = time_preempted() - preempted_before;
  return spent;
}

Milliseconds PassTimer::warm_up_briefly(std::uint64_t first_draw) {
  // Little is needed beyond the first call, since all that take turns are equally new.
  constexpr Milliseconds enough(0.5), too_slow_to_repeat(100);
  const auto cost_of_a_sample = [&]() -> Milliseconds {
    const auto start = device_.now();
    sampler_->take(metric(), Phase::warmup, 1);
    return device_.now() - start;
  };
  sampler_->probe();
  sampler_->go_to_draw(draw_of_turn_ = first_draw);
  Milliseconds cheapest = cost_of_a_sample(), spent{};
  const auto& given = settings_.warmup;
  for (std::int64_t taken = 1; given ? taken < *given : spent < enough && cheapest < too_slow_to_repeat;
       ++taken) {
    const Milliseconds cost = cost_of_a_sample();
    cheapest = std::min(cheapest, cost);
    spent += cost;
  }
  return cheapest;
}

void PassTimer::take_turn(std::size_t discarded, std::size_t count) {
  if (discarded > 0) sampler_->take(metric(), Phase::warmup, discarded);
  // Pairing cancels what a busy machine does to one thread, so its short turns are spared the look. Threads
  // that were just woken wait for each other's CPUs, which does no harm in a discarded call.
  const bool watches = threads() > 1;
  if (watches) preempted_ -= time_preempted();
  const auto began = device_.now();
  sampler_->go_to_draw(draw_of_turn_ += draws_of_a_turn);
  add_samples(metric(), Phase::measure, count);
  watched_ += device_.now() - began;
  if (watches) preempted_ += time_preempted();
}

int PassTimer::threads() const { return device_.asynchronous() ? 1 : at::get_num_threads(); }

std::vector<protocol::Warning> PassTimer::warnings(protocol::Pass pass) {
  if (result_.samples().empty()) return {};
  // A GPU's clocks have their own warning, of the events' overhead.
  auto found = sample_warnings(
      result_.samples(),
      {.clock_resolution = result_.metric == Clock::host ? device::host_resolution() : Milliseconds(),
       .calls_per_sample = static_cast<double>(result_.calls_per_sample),
       .preempted_share = watched_ > time_slice ? preempted_ / watched_ : 0,
       .threads = threads(),
       .adaptive = !settings_.iteration});

  const auto& by_host = result_.measure.by(Clock::host);
  const Milliseconds typical(stats::median(by_host.empty() ? result_.samples() : by_host));
  constexpr Milliseconds cost_of_fault(0.001);
  if (const double faults = result_.page_faults.value_or(0);
      faults >= 8 && faults * cost_of_fault > 0.05 * typical) {
    found.push_back(
        {"page faults",
         text::concat("a call takes ", std::llround(faults),
                      " of them, so the time includes the operating system's work of mapping memory")});
  }
  if (device_.asynchronous()) append(found, gpu_warnings(result_, *sampler_, settings_, device_.overheads()));
  if (pass == protocol::Pass::forward) return found;

  // A backward call that runs no kernel is far shorter than this, so longer ones are spared the look.
  constexpr Milliseconds longest_without_kernels(2);
  for (auto& warning : found) warning = warning.of_backward();
  if (typical < longest_without_kernels && sampler_->makes_only_views())
    found.push_back({"autograd engine", "backward only passes its gradients on and runs no kernel"});
  return found;
}

void PassTimer::finish(protocol::Pass pass, protocol::Measurement& measurement) {
  result_.metric = metric();
  if (sampler_->obstacle() != Obstacle::none) {
    for (protocol::Series* series : {&result_.warmup, &result_.measure}) {
      series->times.erase(Clock::device);
      series->memory.resize(series->by(Clock::host).size(),
                            series->memory.empty() ? 0 : series->memory.back());
    }
  }
  if (const auto& observations = sampler_->observations(); observations.calls > 0)
    result_.page_faults =
        static_cast<double>(observations.page_faults) / static_cast<double>(observations.calls);
  append(measurement.warnings, warnings(pass));
  if (!readings_.empty() && !measurement.clocks) measurement.clocks.emplace();
  for (const auto& seen : readings_) keep_worst(seen, *measurement.clocks);
  if (measurement.clocks) measurement.clocks->retaken += retaken_;
  measurement.of(pass) = std::move(result_);
}

}  // namespace opbench::timing
