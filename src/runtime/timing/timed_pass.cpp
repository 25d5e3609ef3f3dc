#include "runtime/timing/timed_pass.h"

#include "runtime/inputs/draws.h"
#include "runtime/timing/backward.h"
#include "runtime/timing/saved_tensors.h"
#include "runtime/timing/snapshot.h"

namespace opbench::timing {
namespace {

/// Doubles a run of calls for as long as it leaves no more degenerate values than one call does.
std::int64_t block_without_drift(const Workload& workload, const Snapshot& snapshot, std::int64_t wanted) {
  if (wanted == 1) return 1;
  std::int64_t made = 0;
  const auto degenerate_after = [&](std::int64_t calls) {
    for (Stack stack; made < calls; ++made) workload.call(stack = workload.arguments);
    return snapshot.degenerate_values();
  };
  snapshot.restore();
  const std::int64_t after_one = degenerate_after(1);
  std::int64_t sound = 1;
  while (sound < wanted && !snapshot.reshaped() && degenerate_after(std::min(2 * sound, wanted)) <= after_one)
    sound = made;
  snapshot.restore();
  return sound;
}

/// The members go in reverse order, so the inputs are restored once the graph is gone.
struct BackwardState {
  explicit BackwardState(const Workload& workload) : snapshot(workload.mutated) {}
  Snapshot snapshot;
  SavedTensors saved;
  std::optional<Backward> graph;
};

TimedPass timed_forward(const Workload& workload) {
  TimedPass timed{.call = workload.call,
                  .arguments = workload.holds_arguments ? Stack() : workload.arguments,
                  .grad_mode = workload.grad_mode,
                  .draws = workload.draws,
                  .operands = [operands = operands_of(workload)] { return operands; }};
  if (!workload.mutated.empty()) {
    const auto snapshot = std::make_shared<const Snapshot>(workload.mutated);
    timed.reset = [snapshot] { snapshot->restore(); };
    timed.longest_block = [=](std::int64_t wanted) {
      return block_without_drift(workload, *snapshot, wanted);
    };
    timed.spare_bytes = snapshot->device_bytes();
  }
  if (workload.draws) {
    timed.redraw = [reset = timed.reset, draws = workload.draws](std::uint64_t draw) {
      reset();
      draws->load(draw);
    };
  }
  return timed;
}

std::optional<TimedPass> timed_backward(const Workload& workload, const protocol::Settings& settings) {
  const auto state = std::make_shared<BackwardState>(workload);
  state->saved.watch([&] { state->graph.emplace(workload, settings.seed); });
  if (!state->graph->possible()) return std::nullopt;
  const auto renew = [state, draws = workload.draws](std::optional<std::uint64_t> draw = {}) {
    state->snapshot.restore();
    if (draw) draws->load(*draw);
    state->saved.watch([&] { state->graph->rebuild(); });
  };
  for (int call = 0; call < workload.backward_rehearsals; ++call) {
    state->graph->run(/*retain_graph=*/false);
    renew();
  }

  // A single call frees the graph as it goes, as in training, so each sample needs a new one.
  const bool retain = settings.exec_mode != protocol::Mode::discrete || settings.cuda_graph;
  TimedPass timed{.draws = workload.draws, .spare_bytes = state->snapshot.device_bytes()};
  timed.call = [state, retain](Stack& stack) {
    for (auto& gradient : state->graph->run(retain)) stack.emplace_back(std::move(gradient));
  };
  timed.operands = [state, inputs = operands_of(workload)] {
    auto operands = state->saved.alive();
    const auto& gradients = state->graph->output_gradients();
    operands.insert(operands.end(), gradients.begin(), gradients.end());
    operands.insert(operands.end(), inputs.begin(), inputs.end());
    return operands;
  };
  if (!retain) timed.reset = renew;
  // A GPU's graph holds the addresses of what one forward call saved, so there can be no second one.
  if (workload.draws && !settings.cuda_graph) {
    timed.redraw = renew;
    timed.prepare_draws = [state] { state->graph->prepare_draws(); };
  }
  return timed;
}

}  // namespace

std::vector<at::Tensor> operands_of(const Workload& workload) {
  auto operands = tensors_in(workload.arguments);
  operands.insert(operands.end(), workload.state.begin(), workload.state.end());
  return operands;
}

std::optional<TimedPass> timed_pass(const Workload& workload, protocol::Pass pass,
                                    const protocol::Settings& settings) {
  return pass == protocol::Pass::forward ? timed_forward(workload) : timed_backward(workload, settings);
}

}  // namespace opbench::timing
