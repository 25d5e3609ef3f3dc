#pragma once

#include <array>
#include <optional>

#include "opbench/workload.h"
#include "ops/cost/counter.h"
#include "protocol/measurement.h"
#include "runtime/timing/observer.h"
#include "spec/case/case.h"

namespace opbench::worker {

/// Finds the FLOPs and bytes of each pass. Where a warm-up sample is one call, it watches the first, so that
/// a heavy operator is not run again to be counted. No measured sample is ever watched.
class CostObserver : public timing::ChainedObserver {
 public:
  CostObserver(const spec::Case& subject, const protocol::Settings& settings, timing::Observer& next)
      : ChainedObserver(&next),
        stated_flops_(subject.flops),
        stated_bytes_(subject.bytes),
        settings_(settings) {}

  void begin(timing::Phase phase, protocol::Pass pass) override;
  void returned(const timing::Launcher& launcher) override;

  /// Makes it watch no call, where no cost is wanted.
  void stand_aside() { passes_.fill({.watched = true}); }

  /// Gives each pass that was timed its cost, where formulas exist or the case states it. It may make a call.
  void add_costs(const Workload& workload, protocol::Measurement& measurement);

 private:
  struct Counted {
    bool watched = false;
    std::optional<cost::Cost> cost;
  };

  std::optional<cost::Cost> cost_of(Workload workload, protocol::Pass pass) const;
  void add_stated(const Workload& workload, protocol::PassMeasurement& forward) const;

  std::optional<double> stated_flops_, stated_bytes_;
  const protocol::Settings& settings_;
  std::optional<cost::Counter> counter_;
  protocol::Pass counting_ = protocol::Pass::forward;
  std::array<Counted, 2> passes_;
};

}  // namespace opbench::worker
