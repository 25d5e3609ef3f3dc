#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "protocol/measurement.h"
#include "runtime/timing/pass_timer.h"

namespace opbench::timing {

/// Makes a workload, and under rotation makes it again for each input set.
using WorkloadMaker = std::function<Workload()>;

/// A case's input sets on a device, and what can be measured on them.
class CaseTimer {
 public:
  /// The device and the observer must outlive the timer, and the timer its samplers.
  CaseTimer(device::Device& device, const WorkloadMaker& make, const protocol::Settings& settings,
            Observer& observer);

  /// Warms up and samples each pass that the settings ask for. `after_pass` is called when a pass's last call
  /// has been made, while its graphs are still alive.
  protocol::Measurement measure(const std::function<void(protocol::PassMeasurement&)>& after_pass = {});

  /// The measurement of a pass that was timed by hand.
  protocol::Measurement finish(protocol::Pass pass, PassTimer& timer) const;

  /// Both give null for a backward pass with nothing to differentiate. Two of one case must not take turns
  /// where the workload mutates its inputs.
  std::unique_ptr<PassTimer> pass_timer(protocol::Pass pass);
  std::unique_ptr<Sampler> sampler(protocol::Pass pass);

  const Workload& workload() const { return sets_.front(); }

 private:
  void add_sets(const WorkloadMaker& make);
  void load_first_draws();
  void add_case_warnings(protocol::Measurement& measurement) const;

  device::Device& device_;
  protocol::Settings settings_;
  Observer& observer_;
  std::vector<Workload> sets_;
  std::int64_t spare_bytes_ = 0;   ///< What the pools and the sets after the first take on the device.
  protocol::Measurement untimed_;  ///< What is known before any call.
};

}  // namespace opbench::timing
