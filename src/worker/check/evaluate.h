#pragma once

#include "opbench/workload.h"
#include "protocol/evaluation.h"
#include "runtime/device/device.h"

namespace opbench::check {

/// Runs a fresh workload on the worker's `device`, or as a float64 reference on the CPU, and stores its
/// tensors.
protocol::Evaluation evaluate(Workload workload, device::Device& device, const protocol::Evaluate& request);

}  // namespace opbench::check
