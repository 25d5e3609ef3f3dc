#pragma once

#include "runtime/timing/observer.h"

namespace opbench::worker {

/// Looks at the outputs of the first warm-up sample, since many kernels take another path for NaN or
/// infinity.
class OutputWatch : public timing::Observer {
 public:
  /// Passes all that it is told on to `next`.
  explicit OutputWatch(timing::Observer& next) : next_(next) {}

  void begin(timing::Phase phase, protocol::Pass pass) override;
  void end() override { next_.end(); }
  void returned(const timing::Launcher& launcher) override;

  bool saw_non_finite() const { return non_finite_; }

 private:
  timing::Observer& next_;
  bool warming_ = false, looked_ = false, non_finite_ = false;
};

}  // namespace opbench::worker
