#include "runtime/timing/self_test.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/rand.h>

#include <algorithm>
#include <iomanip>

#include "runtime/timing/case_timer.h"
#include "stats/summary.h"

namespace opbench::timing {
namespace {

using protocol::Finding;
using protocol::Health;

class Checks {
 public:
  explicit Checks(device::Device& device) : device_(device), on_device_(device.torch_device()) {}

  Finding known_length(protocol::Mode mode) {
    constexpr Milliseconds length(2);
    const auto series =
        time([&](Stack&) { device_.occupy(length); }, {}, {.exec_mode = mode}).forward.measure;
    const Milliseconds host(stats::median(series.time));
    const Milliseconds on_device =
        series.device_time.empty() ? host : Milliseconds(stats::median(series.device_time));
    return judged(
        std::abs(host / length - 1) < 0.05 && std::abs(on_device / length - 1) < 0.05,
        text::concat(text::duration(length), " of work reads ", text::duration(host),
                     series.device_time.empty() ? "" : ", and on the device " + text::duration(on_device)));
  }

  Finding cold_is_slower() {
    // On a CPU, a size that most L2 caches hold; on a GPU, enough to outweigh a kernel's start.
    const std::int64_t bytes =
        device_.asynchronous() ? std::min<std::int64_t>(device_.cache_bytes() / 4, 16 << 20) : 512 << 10;
    const auto sum = [](Stack& stack) { stack = {stack[0].toTensor().sum()}; };
    const Stack data{at::rand({bytes / 4}, on_device_)};
    const auto cold = median(time(sum, data, {})),
               warm = median(time(sum, data, {.cache = protocol::Cache::warm}));
    return judged(cold > 1.05 * warm,
                  text::concat("a sum of ", text::bytes(bytes), " takes ", text::duration(cold), " cold and ",
                               text::duration(warm), " warm"));
  }

  Finding graph_agrees() {
    const auto product = [](Stack& stack) { stack = {stack[0].toTensor().mm(stack[0].toTensor())}; };
    const Stack matrix{at::rand({4096, 4096}, on_device_)};
    const auto eager = median(time(product, matrix, {})),
               graph = median(time(product, matrix, {.cuda_graph = true}));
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
    const auto warnings = time(wait, {at::rand({1024}, on_device_)}, {}).warnings;
    const bool flagged =
        std::ranges::any_of(warnings, [](const auto& text) { return text.starts_with("synchronises"); });
    return judged(flagged, flagged ? "item() ends and is flagged" : "item() was not flagged");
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

  static Milliseconds median(const protocol::Measurement& measured) {
    return Milliseconds(stats::median(measured.forward.samples()));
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
  for (const auto& mode : names_of(protocol::Mode{}))
    run("known length, " + mode, true, [&] { return checks.known_length(named<protocol::Mode>(mode)); });
  run("cold is slower than warm", true, [&] { return checks.cold_is_slower(); });
  run("peak memory", device.asynchronous(), [&] { return checks.peak_memory(); });
  run("a call that waits for the device", device.asynchronous(), [&] { return checks.waiting_is_noticed(); });
  run("graph and eager agree", device.asynchronous(), [&] { return checks.graph_agrees(); });
  run("kernels compile at run time", device.asynchronous(), [&] { return checks.kernels_compile(); });
  return findings;
}

}  // namespace opbench::timing
