#include "opbench/measure.h"

#include "runtime/timing/case_timer.h"
#include "stats/summary.h"

namespace opbench {
namespace {

Timing timing_of(const protocol::PassMeasurement& pass) {
  const auto summary = stats::summarize(pass.samples());
  return {pass.samples(), summary.median, summary.low, summary.high};
}

}  // namespace

Timings measure(const Workload& workload, const MeasureOptions& options) {
  if (options.warmup.value_or(0) < 0 || options.iteration.value_or(1) < 1 || !(options.max_time > 0))
    throw InputError("measure needs a warmup of 0 or more, and an iteration and a max_time above 0");
  const protocol::Settings settings{
      .exec_mode = named<protocol::Mode>(options.exec_mode),
      .cache = options.warm_cache ? protocol::Cache::warm : protocol::Cache::cold,
      .backward = options.backward,
      .warmup = options.warmup,
      .iteration = options.iteration,
      .max_time = options.max_time,
      .cuda_graph = options.cuda_graph,
      .seed = options.seed};
  const auto device = device::open({.device = options.device});
  for (const auto& operand : timing::operands_of(workload)) {
    // The host's clock alone would time the launch and not the work.
    if (!operand.is_cpu() && operand.device() != device->torch_device())
      throw InputError("an operand is on " + operand.device().str() +
                       ": name that in MeasureOptions::device");
  }
  timing::Observer nobody;
  const auto measured = timing::CaseTimer(*device, [&] { return workload; }, settings, nobody).measure();
  Timings timings{.forward = timing_of(measured.forward)};
  for (const auto& warning : measured.warnings) timings.warnings.push_back(warning.text());
  if (!measured.backward.samples().empty()) timings.backward = timing_of(measured.backward);
  return timings;
}

Timings measure(const std::function<at::Tensor()>& callable, const std::vector<at::Tensor>& operands,
                const MeasureOptions& options) {
  return measure({.call = [&](Stack& stack) { stack.emplace_back(callable()); }, .state = operands}, options);
}

}  // namespace opbench
