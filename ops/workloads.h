#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <vector>

#include "opbench/workload.h"
#include "protocol/settings.h"
#include "spec/case/case.h"

namespace opbench::ops {

struct BuildOptions {
  c10::Device device = c10::kCPU;
  std::uint64_t seed = 0;
  bool no_grad = false;    ///< Nothing requires a gradient, and grad_mode is off.
  bool reference = false;  ///< The same values as without it, but on the CPU, in float64 or complex128.
  std::uint64_t draw = 0;  ///< The inputs hold what a timed call of this number was given.
  protocol::Distribution distribution = protocol::Distribution::unit;
  /// Python code is called once as it is built, so that it compiles. These say what will be asked of it.
  bool backward = false, retain_graph = false;
  bool named_kernels = false;  ///< A profiler will watch, so Triton's and Inductor's kernels open ranges.
};

/// Checks the operator's name and arguments without making a tensor. Throws InputError.
void resolve(const spec::Case& c);

/// The distributions, beside the default, that would change the case's inputs and that its operator is
/// defined on. Throws InputError.
std::vector<protocol::Distribution> distributions_for(const spec::Case& c);

/// Makes the inputs and binds the operator. The data depends on the case and the options alone.
Workload make_workload(const spec::Case& c, const BuildOptions& options);

}  // namespace opbench::ops
