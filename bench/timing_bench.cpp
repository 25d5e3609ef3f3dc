// What opbench's own timing code reads, beside direct C++ calls. The two sides take turns within one run, and
// each counter is a median over the turns.

#include <ATen/Parallel.h>
#include <ATen/ops/add.h>
#include <ATen/ops/rand.h>
#include <benchmark/benchmark.h>
#include <c10/core/GradMode.h>

#include "ops/workloads.h"
#include "runtime/device/cpu.h"
#include "runtime/timing/case_timer.h"
#include "spec/expand/sweep.h"
#include "stats/summary.h"

namespace opbench {
namespace {

using Clock = std::chrono::steady_clock;
using protocol::Mode;

/// A case as the command line would give it, ready to be sampled.
class Subject {
 public:
  Subject(const std::vector<std::string>& call, const protocol::Settings& settings)
      : timer_(cpu_, maker(call, settings), settings, nobody_),
        sampler_(timer_.sampler(protocol::Pass::forward)) {}

  double median_of(std::size_t samples) {
    return stats::median(sampler_->take(protocol::Clock::host, timing::Phase::measure, samples).times);
  }
  at::Tensor input(std::size_t position) const { return timer_.workload().arguments[position].toTensor(); }
  std::int64_t calls_per_sample() const { return sampler_->calls_per_sample(); }

 private:
  static timing::WorkloadMaker maker(const std::vector<std::string>& call,
                                     const protocol::Settings& settings) {
    const auto subject = *spec::Sweep({.inline_call = call}).cases()();
    return [=] { return ops::make_workload(subject, {.no_grad = settings.no_grad}); };
  }

  device::Cpu cpu_;
  timing::Observer nobody_;
  timing::CaseTimer timer_;
  std::unique_ptr<timing::Sampler> sampler_;
};

/// A sample as docs/timing.md defines it: every output but the last is freed inside it.
double direct_median(const at::Tensor& a, const at::Tensor& b, std::int64_t calls, std::size_t samples) {
  std::vector<double> times(samples);
  for (double& time : times) {
    const auto start = Clock::now();
    for (std::int64_t call = 1; call < calls; ++call) at::add(a, b);
    const at::Tensor last = at::add(a, b);
    time = Milliseconds(Clock::now() - start).count() / static_cast<double>(calls);
  }
  return stats::median(times);
}

void compare(benchmark::State& state, const std::string& name, const std::function<double()>& measure,
             const std::string& peer_name, const std::function<double()>& measure_peer) {
  std::vector<double> ours, theirs, ratios;
  for ([[maybe_unused]] const auto turn : state) {
    ours.push_back(measure());
    theirs.push_back(measure_peer());
    ratios.push_back(ours.back() / theirs.back());
  }
  state.counters[name + "_us"] = 1000 * stats::median(ours);
  state.counters[peer_name + "_us"] = 1000 * stats::median(theirs);
  state.counters["ratio"] = stats::median(ratios);
}

void small_add(benchmark::State& state, Mode mode, bool no_grad) {
  Subject add({"torch.add", "float32[4,4]", "float32[4,4]"},
              {.exec_mode = mode, .cache = protocol::Cache::warm, .no_grad = no_grad, .same_values = false});
  const c10::AutoGradMode grad_mode(!no_grad);
  const std::size_t samples = mode == Mode::continuous ? 3 : 1000;
  compare(
      state, "opbench", [&] { return add.median_of(samples); }, "direct",
      [&] { return direct_median(add.input(0), add.input(1), add.calls_per_sample(), samples); });
}
BENCHMARK_CAPTURE(small_add, discrete, Mode::discrete, false);
BENCHMARK_CAPTURE(small_add, continuous, Mode::continuous, false);
BENCHMARK_CAPTURE(small_add, continuous_events, Mode::continuous_events, false);
BENCHMARK_CAPTURE(small_add, discrete_no_grad, Mode::discrete, true);
BENCHMARK_CAPTURE(small_add, continuous_no_grad, Mode::continuous, true);

/// On the same values a branch predictor learns a small sort, which then reads several times too fast.
void small_sort(benchmark::State& state, const protocol::Settings& settings) {
  constexpr std::size_t samples = 100;
  Subject sort({"torch.sort", "float32[2000]"}, settings);
  const auto on_values_never_seen = [] {
    std::vector<double> times(samples);
    for (double& time : times) {
      const at::Tensor values = at::rand({2000}, at::requires_grad());
      const auto start = Clock::now();
      const auto sorted = values.sort();
      time = Milliseconds(Clock::now() - start).count();
    }
    return stats::median(times);
  };
  const auto sampled = [&] { return sort.median_of(samples / sort.calls_per_sample() + 1); };
  compare(state, "opbench", sampled, "never_repeating", on_values_never_seen);
}
BENCHMARK_CAPTURE(small_sort, discrete, {.same_values = false});
BENCHMARK_CAPTURE(small_sort, rotated, {.exec_mode = Mode::continuous, .rotate = 0, .same_values = false});
BENCHMARK_CAPTURE(small_sort, same_values, {.same_values = true});

/// Renewing its inputs takes long enough for an Intel core to turn its vector units down. The product is
/// bound by arithmetic, so it should read as it does back to back.
void product_after_a_pause(benchmark::State& state) {
  const std::vector<std::string> call{"torch.bmm", "float32[100,80,80]", "float32[100,80,80]"};
  Subject paused(call, {.cache = protocol::Cache::warm, .same_values = false});
  Subject looped(call, {.cache = protocol::Cache::warm, .same_values = true});
  compare(
      state, "new_values", [&] { return paused.median_of(15); }, "back_to_back",
      [&] { return looped.median_of(15); });
}
BENCHMARK(product_after_a_pause);

const std::vector<std::string> sum_of_512_kib{"torch.sum", "float32[131072]"};

void flushed_sum(benchmark::State& state) {
  Subject cold(sum_of_512_kib, {}), warm(sum_of_512_kib, {.cache = protocol::Cache::warm});
  compare(state, "cold", [&] { return cold.median_of(50); }, "warm", [&] { return warm.median_of(50); });
}
BENCHMARK(flushed_sum);

void flush_of_512_kib(benchmark::State& state) {
  const std::vector operands{Subject(sum_of_512_kib, {}).input(0).detach()};
  device::Cpu cpu;
  for ([[maybe_unused]] const auto turn : state) {
    operands[0].sum();
    const auto start = Clock::now();
    cpu.flush(operands);
    state.SetIterationTime(Seconds(Clock::now() - start).count());
  }
}
BENCHMARK(flush_of_512_kib)->UseManualTime()->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace opbench

int main(int argc, char** argv) {
  at::set_num_threads(1);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
