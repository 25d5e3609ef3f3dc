#include "worker/measure/costs.h"

#include <c10/core/GradMode.h>

#include "runtime/inputs/dtype.h"
#include "runtime/timing/launcher.h"

namespace opbench::worker {
namespace {

/// A backward pass also reads what its graph holds, so only a forward pass's operands are all known.
std::optional<cost::Cost> total_of(const cost::Counter& counter, protocol::Pass pass,
                                   const std::vector<at::Tensor>& operands,
                                   const std::vector<at::Tensor>& results) {
  return counter.total(pass == protocol::Pass::forward ? &operands : nullptr, results);
}

std::optional<cost::Cost> count_one_call(const Workload& workload, protocol::Pass pass,
                                         const protocol::Settings& settings) {
  const timing::TimedPass timed = timing::timed_pass(workload, pass, settings).value();
  const c10::AutoGradMode grad_mode(timed.grad_mode);
  Stack stack = timed.arguments;
  const cost::Counter counter;
  timed.call(stack);
  return total_of(counter, pass, timed.operands(), tensors_in(stack));
}

void record(const cost::Cost& cost, protocol::PassMeasurement& pass) {
  // A view moves nothing, and has no rate to show.
  if (cost.bytes_read + cost.bytes_written == 0) return;
  pass.bytes = cost.bytes_read + cost.bytes_written;
  pass.bytes_read = cost.bytes_read;
  if (cost.bytes_in_place > 0) pass.bytes_in_place = cost.bytes_in_place;
  if (cost.flops > 0) pass.flops = cost.flops;
  if (cost.unmasked_flops < cost.flops) pass.unmasked_flops = cost.unmasked_flops;
  if (const auto dtype = cost.matrix_dtype) {
    pass.matrix_dtype = dtype == c10::ScalarType::Undefined ? "mixed" : inputs::name_of(*dtype);
  }
}

}  // namespace

void CostObserver::begin(timing::Phase phase, protocol::Pass pass) {
  next_.begin(phase, pass);
  const bool one_call = settings_.exec_mode != protocol::Mode::continuous && !settings_.cuda_graph;
  if (phase != timing::Phase::warmup || !one_call || passes_[static_cast<int>(pass)].watched) return;
  counting_ = pass;
  counter_.emplace();
}

void CostObserver::returned(const timing::Launcher& launcher) {
  if (counter_) {
    passes_[static_cast<int>(counting_)] = {
        true, total_of(*counter_, counting_, launcher.operands(), launcher.outputs())};
    counter_.reset();
  }
  next_.returned(launcher);
}

void CostObserver::add_costs(const Workload& workload, protocol::Measurement& measurement) {
  if (!cost::may_have_formula(workload.dispatcher_name)) return;
  for (const auto pass : {protocol::Pass::forward, protocol::Pass::backward}) {
    if (measurement.of(pass).samples().empty()) continue;
    const auto& [watched, seen] = passes_[static_cast<int>(pass)];
    const auto cost = watched ? seen : count_one_call(workload, pass, settings_);
    // What is known of a backward pass may be only its plumbing, if the forward pass is unknown.
    if (!cost) return;
    record(*cost, measurement.of(pass));
  }
}

}  // namespace opbench::worker
