#include "runtime/timing/self_test.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/rand.h>
#include <c10/core/StreamGuard.h>

#include <algorithm>

#include "runtime/timing/case_timer.h"
#include "stats/summary.h"

namespace opbench::timing {
namespace {

using protocol::Clock;
using protocol::Finding;
using protocol::Health;

class Checks {
 public:
  explicit Checks(device::Device& device) : device_(device), on_device_(device.torch_device()) {}

  Finding known_length(protocol::Mode mode, Clock metric) {
    constexpr Milliseconds length(2);
    device_.calibrate();
    const auto measured =
        time([&](Stack&) { device_.occupy(length); }, {}, {.exec_mode = mode, .metric = metric});
    bool right = measured.forward.metric == metric;
    std::vector<std::string> readings;
    for (const auto& [clock, times] : measured.forward.measure.times) {
      const Milliseconds read(stats::median(times));
      right = right && std::abs(read / length - 1) < 0.05;
      readings.push_back(text::concat(text::duration(read), " by the ", name_of(clock), " clock"));
    }
    return judged(right, text::duration(length) + " of work reads " + text::join(readings, ", "));
  }

  Finding cold_is_slower() {
    // On a CPU, a size that most L2 caches hold; on a GPU, enough to outweigh a kernel's start.
    const std::int64_t bytes =
        device_.asynchronous() ? std::min<std::int64_t>(device_.cache_bytes() / 4, 16 << 20) : 512 << 10;
    const auto sum = [](Stack& stack) { stack = {stack[0].toTensor().sum()}; };
    const Stack data{at::rand({bytes / 4}, on_device_)};
    const auto [cold, warm] = in_turns(sum, data, {}, {.cache = protocol::Cache::warm});
    return judged(cold > 1.05 * warm,
                  text::concat("a sum of ", text::bytes(bytes), " takes ", text::duration(cold), " cold and ",
                               text::duration(warm), " warm"));
  }

  Finding graph_agrees() {
    const auto product = [](Stack& stack) { stack = {stack[0].toTensor().mm(stack[0].toTensor())}; };
    const Stack matrix{at::rand({4096, 4096}, on_device_)};
    const auto [eager, graph] = in_turns(product, matrix, {}, {.cuda_graph = true});
    return judged(std::abs(graph / eager - 1) < 0.05,
                  text::concat("a 4096 GEMM takes ", text::duration(eager), ", and ", text::duration(graph),
                               " in a graph"));
  }

  Finding peak_memory() {
    constexpr std::int64_t mebibytes = 64;
    device_.release_memory();
    const double before = static_cast<double>(device_.memory().allocated) / (1 << 20);
    const auto allocate = [&](Stack& stack) {
      stack = {at::empty({mebibytes << 20}, on_device_.dtype(c10::kByte)).zero_()};
    };
    const double peak = std::ranges::max(time(allocate, {}, {}).forward.measure.memory) - before;
    return judged(std::abs(peak - mebibytes) < 0.01,
                  text::concat(mebibytes, " MiB allocated reads ", peak, " MiB"));
  }

  Finding waiting_is_noticed() {
    const auto wait = [](Stack& stack) { stack = {stack[0].toTensor().sum().item()}; };
    return flagged(time(wait, {at::rand({1024}, on_device_)}, {}), "synchronises");
  }

  Finding other_stream_is_noticed() {
    const c10::Device device = device_.torch_device();
    const c10::Stream other = c10::impl::getDeviceGuardImpl(device.type())->getNewStream(device);
    const auto work_aside = [&](Stack&) {
      const c10::StreamGuard on_other(other);
      device_.occupy(Milliseconds(0.5));
    };
    return flagged(time(work_aside, {}, {}), "other stream");
  }

  Finding kernels_compile() {
    // libtorch ships erfinv as source, which it compiles at the first call.
    const double error = std::abs(at::full({1}, 0.5, on_device_).erfinv().erf().item<double>() - 0.5);
    return judged(error < 1e-4, text::concat("erf(erfinv(0.5)) is off by ", error));
  }

 private:
  static Finding judged(bool passed, std::string detail) {
    return {.status = passed ? Health::ok : Health::failed, .detail = std::move(detail)};
  }

  static Finding flagged(const protocol::Measurement& measured, protocol::ListedTopic topic) {
    const bool warned =
        std::ranges::any_of(measured.warnings, [&](const auto& warning) { return warning.is(topic); });
    return judged(warned && measured.forward.metric == Clock::host,
                  text::concat(warned ? "it is flagged" : "it is not flagged", ", and timed by the ",
                               name_of(measured.forward.metric), " clock"));
  }

  /// The medians of one call under two settings. They take turns, so that a change of frequency hits both.
  std::array<Milliseconds, 2> in_turns(const std::function<void(Stack&)>& call, const Stack& arguments,
                                       const protocol::Settings& first, const protocol::Settings& second) {
    constexpr std::size_t turns = 10, discarded = 2, samples = 10;
    constexpr auto forward = protocol::Pass::forward;
    const auto make = [&] { return Workload{.call = call, .arguments = arguments}; };
    Observer nobody;
    std::array cases{CaseTimer(device_, make, first, nobody), CaseTimer(device_, make, second, nobody)};
    const std::array timers{cases[0].pass_timer(forward), cases[1].pass_timer(forward)};
    for (const auto& timer : timers) timer->warm_up_briefly();
    for (std::size_t turn = 0; turn < 2 * turns; ++turn) timers.at(turn % 2)->take_turn(discarded, samples);
    const auto median = [&](std::size_t side) {
      const auto measured = cases.at(side).finish(forward, *timers.at(side));
      if (measured.forward.samples().empty()) throw std::runtime_error("events could not time it");
      return Milliseconds(stats::median(measured.forward.samples()));
    };
    return {median(0), median(1)};
  }

  protocol::Measurement time(const std::function<void(Stack&)>& call, const Stack& arguments,
                             protocol::Settings settings) {
    settings.warmup = 20;
    settings.iteration = 100;
    Observer nobody;
    return CaseTimer(
               device_, [&] { return Workload{.call = call, .arguments = arguments}; }, settings, nobody)
        .measure();
  }

  device::Device& device_;
  at::TensorOptions on_device_;
};

}  // namespace

std::vector<Finding> self_test(device::Device& device) {
  Checks checks(device);
  std::vector<Finding> findings;
  const auto run = [&](const std::string& name, bool applies, const std::function<Finding()>& check) {
    try {
      findings.push_back(applies ? check() : Finding{.status = Health::skipped, .detail = "only on a GPU"});
    } catch (const std::exception& error) {
      findings.push_back({.status = Health::failed, .detail = text::split(error.what(), '\n').front()});
    }
    findings.back().name = name;
  };
  const bool gpu = device.asynchronous();
  for (const auto& mode : names_of(protocol::Mode{})) {
    run("known length, " + mode, true,
        [&] { return checks.known_length(named<protocol::Mode>(mode), gpu ? Clock::device : Clock::host); });
  }
  run("cold is slower than warm", true, [&] { return checks.cold_is_slower(); });
  run("peak memory", gpu, [&] { return checks.peak_memory(); });
  run("a call that waits for the device", gpu, [&] { return checks.waiting_is_noticed(); });
  run("work on another stream", gpu, [&] { return checks.other_stream_is_noticed(); });
  run("graph and eager agree", gpu, [&] { return checks.graph_agrees(); });
  run("kernels compile at run time", gpu, [&] { return checks.kernels_compile(); });
  // Last, since the profiler slows the launches of a process that has used it.
  run("known length, by kernel records", gpu,
      [&] { return checks.known_length(protocol::Mode::discrete, Clock::kernel); });
  return findings;
}

}  // namespace opbench::timing
