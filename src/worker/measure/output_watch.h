#pragma once

#include "runtime/timing/observer.h"

namespace opbench::worker {

/// Looks at the outputs of the first warm-up sample, since many kernels take another path for NaN or
/// infinity.
class OutputWatch : public timing::ChainedObserver {
 public:
  explicit OutputWatch(timing::Observer& next) : ChainedObserver(&next) {}

  void begin(timing::Phase phase, protocol::Pass pass) override;
  void returned(const timing::Launcher& launcher) override;

  bool saw_non_finite() const { return non_finite_; }
  /// Whether one lay in host memory that libtorch did not allocate, such as a NumPy array's.
  bool saw_foreign_memory() const { return foreign_memory_; }

 private:
  bool warming_ = false, looked_ = false, non_finite_ = false, foreign_memory_ = false;
};

}  // namespace opbench::worker
