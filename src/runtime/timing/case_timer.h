#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "protocol/measurement.h"
#include "runtime/timing/sampler.h"

namespace opbench::timing {

/// Makes a workload, and under rotation makes it again for each input set.
using WorkloadMaker = std::function<Workload()>;

/// A case's input sets on a device, and what can be measured on them.
class CaseTimer {
 public:
  /// The device and the observer must outlive the timer, and the timer its samplers.
  CaseTimer(device::Device& device, const WorkloadMaker& make, const protocol::Settings& settings,
            Observer& observer);

  /// Warms up and samples each pass that the settings ask for.
  protocol::Measurement measure();

  /// A sampler to drive by hand. Null for a backward pass with nothing to differentiate. Two samplers of one
  /// case must not take turns where the workload mutates its inputs.
  std::unique_ptr<Sampler> sampler(protocol::Pass pass);

  const Workload& workload() const { return sets_.front(); }

 private:
  device::Device& device_;
  protocol::Settings settings_;
  Observer& observer_;
  std::vector<Workload> sets_;
  std::int64_t spare_bytes_ = 0;  ///< What the sets after the first take on the device.
  std::vector<std::string> warnings_;
};

}  // namespace opbench::timing
