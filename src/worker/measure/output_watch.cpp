#include "worker/measure/output_watch.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>

#include "runtime/timing/launcher.h"

namespace opbench::worker {
namespace {

/// By its extremes, which take no memory that would count as the case's.
bool has_non_finite(const at::Tensor& tensor) {
  const bool readable = tensor.is_floating_point() && tensor.itemsize() > 1 &&
                        tensor.layout() == c10::kStrided && !tensor.is_nested() && !tensor.is_meta() &&
                        tensor.numel() > 0;
  // A view that repeats its elements, as expand does, can be far larger than anything that was computed.
  if (!readable || tensor.nbytes() > tensor.storage().nbytes()) return false;
  return !(std::isfinite(tensor.amax().item<double>()) && std::isfinite(tensor.amin().item<double>()));
}

}  // namespace

void OutputWatch::begin(timing::Phase phase, protocol::Pass pass) {
  warming_ = phase == timing::Phase::warmup && pass == protocol::Pass::forward;
  ChainedObserver::begin(phase, pass);
}

void OutputWatch::returned(const timing::Launcher& launcher) {
  if (!warming_ || std::exchange(looked_, true)) return;
  const c10::NoGradGuard no_grad;
  // Later outputs may be workspaces, with undefined contents.
  const auto outputs = launcher.outputs();
  non_finite_ = !outputs.empty() && has_non_finite(outputs.front());
  foreign_memory_ = std::ranges::any_of(outputs, [](const at::Tensor& output) {
    return output.defined() && output.is_cpu() && output.has_storage() && !output.storage().allocator();
  });
}

}  // namespace opbench::worker
