#pragma once

#include "opbench/workload.h"
#include "protocol/measurement.h"

namespace opbench::worker {

/// From PyTorch 2.14 on, `import torch` replaces some CUDA kernels with ones written in Python
/// (torch/_native). A native worker has no Python, and times the kernel that they replace. This makes one
/// more call of each pass that was timed, and warns if it reaches such an operator.
void warn_of_python_overrides(const Workload& workload, const protocol::Settings& settings,
                              protocol::Measurement& measurement);

}  // namespace opbench::worker
