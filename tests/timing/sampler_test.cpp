#include <ATen/ops/full.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/rand.h>
#include <c10/core/AutogradState.h>

#include <random>
#include <set>

#include "opbench/measure.h"
#include "runtime/device/cpu.h"
#include "runtime/timing/backward.h"
#include "tests/timing/measuring.h"

namespace opbench::test {
namespace {

using namespace std::chrono_literals;

/// The CPU on a clock that moves only when told to. A flush takes a long time, and is noted.
struct StoppedCpu : device::Cpu {
  std::chrono::nanoseconds now() const override { return clock; }
  void flush(std::span<const at::Tensor> operands) override {
    clock += 1ms;
    flushed.assign(operands.begin(), operands.end());
    ++flushes;
  }
  void forget(std::span<const at::Tensor>) override { clock += 1ms; }

  Workload taking(std::chrono::nanoseconds length) {
    return {.call = [this, length](Stack&) { clock += length; }};
  }

  std::chrono::nanoseconds clock{};
  std::vector<at::Tensor> flushed;
  int flushes = 0;
};

const std::vector<Mode> all_modes{Mode::discrete, Mode::continuous, Mode::continuous_events};

TEST(Sampler, EveryModeGivesTheCountsAndTheTimeOfOneCall) {
  for (const Mode mode : all_modes) {
    StoppedCpu cpu;
    const auto pass =
        measured(cpu, cpu.taking(4us), {.exec_mode = mode, .warmup = 3, .iteration = 70}).forward;
    EXPECT_THAT(pass.warmup.by(Clock::host), AreMicroseconds(3, 4));
    EXPECT_THAT(pass.measure.by(Clock::host), AreMicroseconds(70, 4));
    EXPECT_EQ(pass.calls_per_sample, mode == Mode::continuous ? 250 : 1);
    EXPECT_EQ(cpu.flushes, mode == Mode::discrete ? 73 : 0);
  }
}

TEST(Sampler, ASlowFirstCallDoesNotShortenTheBlock) {
  StoppedCpu cpu;
  const Workload lazy{.call = [&](Stack&) { cpu.clock += cpu.clock == 0ns ? 30ms : 10us; }};
  EXPECT_EQ(measured(cpu, lazy, {.exec_mode = Mode::continuous, .iteration = 1}).forward.calls_per_sample,
            100);
}

TEST(Sampler, AWarmCacheIsNeverFlushed) {
  StoppedCpu cpu;
  measured(cpu, cpu.taking(4us), {.cache = Cache::warm, .warmup = 1, .iteration = 3});
  EXPECT_EQ(cpu.flushes, 0);
}

TEST(Sampler, WeightsAreFlushedWithTheArguments) {
  StoppedCpu cpu;
  auto workload = cpu.taking(4us);
  workload.arguments = {at::ones({2}), 7, c10::List<at::Tensor>{at::ones({3})}};
  workload.state = {at::ones({4})};
  measured(cpu, workload, {.warmup = 0, .iteration = 1});
  std::vector<std::int64_t> sizes(cpu.flushed.size());
  std::ranges::transform(cpu.flushed, sizes.begin(), &at::Tensor::numel);
  EXPECT_THAT(sizes, testing::ElementsAre(2, 3, 4));
}

TEST(Sampler, OneOutputIsAliveAtATimeAndOnlyABlockPaysForFreeingIt) {
  struct Output : torch::CustomClassHolder {
    explicit Output(std::function<void()> freed) : freed(std::move(freed)) {}
    ~Output() override { freed(); }
    std::function<void()> freed;
  };
  for (const Mode mode : all_modes) {
    StoppedCpu cpu;
    int alive = 0, most_alive = 0;
    const Workload workload{.call = [&](Stack& stack) {
      cpu.clock += 400us;
      most_alive = std::max(most_alive, ++alive);
      stack.push_back(c10::IValue::make_capsule(c10::make_intrusive<Output>([&] {
        --alive;
        cpu.clock += 100us;
      })));
    }};
    const auto pass = measured(cpu, workload, {.exec_mode = mode, .warmup = 1, .iteration = 4}).forward;
    EXPECT_EQ(most_alive, 1);
    EXPECT_THAT(pass.measure.by(Clock::host), AreMicroseconds(4, mode == Mode::continuous ? 450 : 400));
  }
}

TEST(Sampler, MutatedInputsAreRestoredAndNeverDrift) {
  for (const Mode mode : all_modes) {
    StoppedCpu cpu;
    const auto values = at::full({4}, 1.0);
    float least = 1;
    Workload shrink{.call =
                        [&](Stack&) {
                          cpu.clock += 1us;
                          least = std::min(least, values.mul_(0.1)[0].item<float>());
                        },
                    .mutated = {values}};
    timing::Observer nobody;
    timing::CaseTimer timer(cpu, [&] { return shrink; }, {.exec_mode = mode}, nobody);
    {
      const auto sampler = timer.sampler(protocol::Pass::forward);
      least = 1;
      sampler->take(Clock::host, timing::Phase::measure, 100);
      // 0.1 to the 38th is denormal, and a block is a power of two or what the clock asked for.
      EXPECT_EQ(sampler->calls_per_sample(), mode == Mode::continuous ? 32 : 1);
      EXPECT_GT(least, mode == Mode::continuous ? 9e-33 : 0.09);
    }
    EXPECT_EQ(values[0].item<float>(), 1);
  }
}

TEST(Sampler, ACallThatReshapesItsInputFindsItAsItWas) {
  StoppedCpu cpu;
  const auto matrix = at::ones({2, 3});
  std::set<std::int64_t> rows_seen;
  const Workload transpose{.call =
                               [&](Stack&) {
                                 cpu.clock += 1us;
                                 rows_seen.insert(matrix.size(0));
                                 matrix.t_();
                               },
                           .mutated = {matrix}};
  const auto pass = measured(cpu, transpose, {.exec_mode = Mode::continuous, .iteration = 5}).forward;
  EXPECT_EQ(pass.calls_per_sample, 1);
  EXPECT_THAT(rows_seen, testing::ElementsAre(2));
}

TEST(Sampler, RotationTakesEachSetInTurn) {
  for (const Mode mode : all_modes) {
    StoppedCpu cpu;
    std::vector<std::int64_t> order;
    const auto make = [&, made = 0]() mutable {
      const auto call = [&](Stack& stack) {
        cpu.clock += 100us;
        order.push_back(stack[0].toInt());
      };
      return Workload{.call = call, .arguments = {made++}};
    };
    timing::Observer nobody;
    const auto result =
        timing::CaseTimer(cpu, make, {.exec_mode = mode, .iteration = 7, .rotate = 3}, nobody).measure();
    EXPECT_EQ(result.input_sets, 3);
    EXPECT_THAT(result.warnings, Contains(Warns("rotation: 3 input sets")));
    ASSERT_GE(order.size(), 7);
    for (std::size_t call = 0; call < order.size(); ++call) EXPECT_EQ(order[call], call % 3);
  }
}

TEST(Sampler, TheObserverSeesOnlyTheCalls) {
  struct Stopwatch : timing::Observer {
    explicit Stopwatch(StoppedCpu& cpu) : cpu(cpu) {}
    void begin(timing::Phase phase, protocol::Pass) override {
      (*(open = &inside[phase])) -= cpu.clock += 1ms;
    }
    void end() override { *open += std::exchange(cpu.clock, cpu.clock + 1ms); }
    StoppedCpu& cpu;
    std::map<timing::Phase, std::chrono::nanoseconds> inside;
    std::chrono::nanoseconds* open = nullptr;
  };
  StoppedCpu cpu;
  Stopwatch watch(cpu);
  const auto result =
      timing::CaseTimer(cpu, [&] { return cpu.taking(4us); }, {.warmup = 2, .iteration = 5}, watch).measure();
  EXPECT_THAT(result.forward.measure.by(Clock::host), AreMicroseconds(5, 4));
  EXPECT_EQ(watch.inside[timing::Phase::warmup], 8us);
  EXPECT_EQ(watch.inside[timing::Phase::measure], 20us);
}

TEST(Stopping, WarmUpOutlastsAFallingTime) {
  StoppedCpu cpu;
  int calls = 0;
  const Workload settling{.call = [&](Stack&) { cpu.clock += 1ms + std::max(0, 40 - calls++) * 50us; }};
  const auto pass = measured(cpu, settling, {.cache = Cache::warm}).forward;
  EXPECT_GE(pass.warmup.by(Clock::host).size(), 40);
  EXPECT_THAT(pass.measure.by(Clock::host), testing::Each(1));
  EXPECT_LT(cpu.clock, 400ms);
}

TEST(Stopping, NoiseEndsAtTheBudgetWithAWarning) {
  StoppedCpu cpu;
  std::mt19937 random(1);
  const Workload noisy{.call = [&](Stack&) { cpu.clock += 1ms + random() % 10000 * 1us; }};
  const auto result = measured(cpu, noisy, {.cache = Cache::warm, .max_time = 0.5});
  EXPECT_NEAR(Milliseconds(cpu.clock).count(), 500, 25);
  EXPECT_THAT(result.warnings, Contains(Warns("imprecise")));
}

TEST(Stopping, ACallLongerThanTheBudgetStillGetsThreeSamples) {
  StoppedCpu cpu;
  const auto pass = measured(cpu, cpu.taking(5s), {}).forward;
  EXPECT_EQ(pass.warmup.by(Clock::host).size(), 1);
  EXPECT_EQ(pass.measure.by(Clock::host).size(), 3);
}

/// exp, which saves its output, taking 7 µs forward and 11 µs backward.
Workload clocked_exp(StoppedCpu& cpu, const at::Tensor& input, int& forward_calls) {
  return {.call =
              [&](Stack& stack) {
                cpu.clock += 7us;
                ++forward_calls;
                const at::Tensor saved = stack[0].toTensor().exp();
                saved.register_hook([&](const at::Tensor&) { cpu.clock += 11us; });
                stack = {saved.sum()};
              },
          .arguments = {input}};
}

TEST(Backward, IsTimedAloneAndAccumulatesNothing) {
  for (const Mode mode : all_modes) {
    StoppedCpu cpu;
    int forward_calls = 0;
    const auto input = at::rand({100}).requires_grad_();
    timing::Observer nobody;
    timing::CaseTimer timer(
        cpu, [&] { return clocked_exp(cpu, input, forward_calls); }, {.exec_mode = mode}, nobody);
    const auto times =
        timer.sampler(protocol::Pass::backward)->take(Clock::host, timing::Phase::measure, 5).times;
    EXPECT_THAT(times, AreMicroseconds(5, 11));
    EXPECT_EQ(forward_calls, mode == Mode::discrete ? 5 : 1);
    EXPECT_FALSE(input.grad().defined());
  }
}

TEST(Backward, RehearsalsTakeWhatCompilingCosts) {
  StoppedCpu cpu;
  int forward_calls = 0, backward_calls = 0;
  const auto input = at::rand({100}).requires_grad_();
  input.register_hook([&](const at::Tensor&) { cpu.clock += ++backward_calls <= 2 ? 1s : 0s; });
  auto workload = clocked_exp(cpu, input, forward_calls);
  workload.backward_rehearsals = 2;
  EXPECT_THAT(measured(cpu, workload, {.backward = true, .warmup = 0, .iteration = 3})
                  .backward.measure.by(Clock::host),
              AreMicroseconds(3, 11));
}

TEST(Backward, TheFlushCoversSavedTensorsAndGradients) {
  StoppedCpu cpu;
  int forward_calls = 0;
  const auto input = at::rand({100}).requires_grad_();
  timing::Observer nobody;
  timing::CaseTimer timer(cpu, [&] { return clocked_exp(cpu, input, forward_calls); }, {}, nobody);
  timer.sampler(protocol::Pass::backward)->take(Clock::host, timing::Phase::measure, 2);
  std::vector<std::size_t> bytes(cpu.flushed.size());
  std::ranges::transform(cpu.flushed, bytes.begin(), &at::Tensor::nbytes);
  // The input and what exp saved; the sum and its gradient.
  EXPECT_THAT(bytes, testing::UnorderedElementsAre(400, 400, 4, 4));
}

TEST(Backward, LeavesAutogradsThreadsAsItFoundThem) {
  const auto input = at::rand({4}).requires_grad_();
  EXPECT_TRUE(measure([&] { return input.exp(); }, {input}, {.backward = true, .iteration = 1}).backward);
  EXPECT_TRUE(c10::AutogradState::get_tls_state().get_multithreading_enabled());
}

TEST(Turns, GiveTheMeasurementThatARunDoes) {
  StoppedCpu cpu;
  timing::Observer nobody;
  timing::CaseTimer timer(cpu, [&] { return cpu.taking(4us); }, {.rotate = 2}, nobody);
  const auto turns = timer.pass_timer(protocol::Pass::forward);
  turns->warm_up_briefly();
  for (int turn = 0; turn < 3; ++turn) turns->take_turn(1, 2);
  const auto result = timer.finish(protocol::Pass::forward, *turns);
  EXPECT_THAT(result.forward.samples(), AreMicroseconds(6, 4));
  EXPECT_THAT(result.warnings, Contains(Warns("rotation")));
}

TEST(Backward, OutputGradientsAreRandomAndSeeded) {
  const Workload softmax{.call = [](Stack& stack) { stack = {stack[0].toTensor().softmax(0)}; },
                         .arguments = {at::rand({50}).requires_grad_()}};
  const auto gradient = [&](std::uint64_t seed) { return timing::Backward(softmax, seed).run(false).at(0); };
  EXPECT_GT(gradient(0).abs().max().item<float>(), 1e-3);
  EXPECT_TRUE(gradient(0).equal(gradient(0)));
  EXPECT_FALSE(gradient(0).equal(gradient(1)));
}

}  // namespace
}  // namespace opbench::test
