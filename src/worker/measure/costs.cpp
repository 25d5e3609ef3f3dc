#include "worker/measure/costs.h"

#include <c10/core/GradMode.h>

#include <algorithm>

#include "ops/hosted/object.h"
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

/// A view moves nothing, and has no rate to show.
bool moves_data(const cost::Cost& cost) { return cost.bytes_read + cost.bytes_written > 0; }

/// What a kernel that states its FLOPs most likely computes in.
std::optional<std::string> narrowest_floating_dtype(const Workload& workload) {
  auto operands = timing::operands_of(workload);
  std::erase_if(operands,
                [](const at::Tensor& tensor) { return !tensor.is_floating_point() || tensor.dim() == 0; });
  if (operands.empty()) return std::nullopt;
  return inputs::name_of(std::ranges::min(operands, {}, &at::Tensor::itemsize).scalar_type());
}

void record(const cost::Cost& cost, protocol::PassMeasurement& pass) {
  if (!moves_data(cost)) return;
  pass.bytes = cost.bytes_read + cost.bytes_written;
  pass.bytes_read = cost.bytes_read;
  if (cost.bytes_in_place > 0) pass.bytes_in_place = cost.bytes_in_place;
  if (cost.flops > 0) pass.flops = cost.flops;
  pass.unmasked_flops = cost.unmasked_flops;
  if (const auto dtype = cost.matrix_dtype) {
    pass.matrix_dtype = dtype == c10::ScalarType::Undefined ? "mixed" : inputs::name_of(*dtype);
  }
}

}  // namespace

void CostObserver::begin(timing::Phase phase, protocol::Pass pass) {
  ChainedObserver::begin(phase, pass);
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
  ChainedObserver::returned(launcher);
}

std::optional<cost::Cost> CostObserver::cost_of(Workload workload, protocol::Pass pass) const {
  // Compiled code calls few operators, and stands for all those of its source.
  if (workload.eager_call) {
    workload.call = workload.eager_call;
    try {
      return count_one_call(workload, pass, settings_);
    } catch (const std::exception&) {
      // It launches a Triton kernel, or does not fit in memory unfused. The times stand without a count.
      hosted::take_raised_error();
      return std::nullopt;
    }
  }
  const auto& [watched, first] = passes_[static_cast<int>(pass)];
  if (!watched) return count_one_call(workload, pass, settings_);
  if (!first || !moves_data(*first) || !workload.dispatcher_name.empty()) return first;
  // A model may do more in its first calls, or in its last. The times are sure to hold only the lesser work.
  const auto last = count_one_call(workload, pass, settings_);
  const auto size = [](const cost::Cost& cost) {
    return std::pair(cost.flops, cost.bytes_read + cost.bytes_written);
  };
  return last && size(*first) < size(*last) ? first : last;
}

void CostObserver::add_stated(const Workload& workload, protocol::PassMeasurement& forward) const {
  const auto unless_zero = [](double count) { return count > 0 ? std::optional(count) : std::nullopt; };
  if (stated_flops_) {
    forward.flops = unless_zero(*stated_flops_);
    forward.unmasked_flops.reset();
    if (!forward.matrix_dtype) forward.matrix_dtype = narrowest_floating_dtype(workload);
  }
  if (stated_bytes_) {
    forward.bytes = unless_zero(*stated_bytes_);
    forward.bytes_read = forward.bytes_in_place = std::nullopt;
  }
}

void CostObserver::add_costs(const Workload& workload, protocol::Measurement& measurement) {
  for (const auto pass : protocol::all_passes) {
    if (measurement.of(pass).samples().empty() || !cost::may_have_formula(workload.dispatcher_name)) continue;
    const auto cost = cost_of(workload, pass);
    // What is known of a backward pass may be only its plumbing, if the forward pass is unknown.
    if (!cost) break;
    // Python code has handed that argument to a kernel of its own, and what was seen only prepared for it.
    if (workload.writes_detected && pass == protocol::Pass::forward &&
        cost->operands_used < tensors_in(workload.arguments).size())
      break;
    record(*cost, measurement.of(pass));
  }
  if (!measurement.forward.samples().empty()) add_stated(workload, measurement.forward);
}

}  // namespace opbench::worker
