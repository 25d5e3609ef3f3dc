#pragma once

#include "ops/workloads.h"

namespace opbench::ops {

/// What autocast computes the case in. Nothing if it is off.
std::optional<c10::ScalarType> autocast_dtype(const spec::Case& c, const BuildOptions& options);

/// Where the case asks for it, makes each forward call what a `with torch.autocast(...)` block around it is.
///
/// So every call pays for casting its weights, as every training step does, since the cache of cast weights
/// ends with the block. Backward runs outside it, as PyTorch advises, in the dtypes that forward chose. A
/// float64 reference stays as it is.
void add_autocast(const spec::Case& c, const BuildOptions& options, Workload& workload);

}  // namespace opbench::ops
