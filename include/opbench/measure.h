#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "opbench/workload.h"

namespace opbench {

/// As the flags of the same names. Threads, CPUs and malloc stay as the calling program has set them.
struct MeasureOptions {
  std::string device = "cpu";
  std::string exec_mode = "discrete";  ///< Or "continuous", or "continuous_events".
  bool warm_cache = false;
  bool backward = false;
  bool cuda_graph = false;
  std::optional<std::int64_t> warmup, iteration;  ///< Absent: until steady, and until precise.
  double max_time = 1;                            ///< Seconds.
  std::uint64_t seed = 0;
};

/// One pass, in milliseconds a call: by a GPU's events where they can time it, else by the host's clock.
struct Timing {
  std::vector<double> samples;
  double median = 0;
  double low = 0, high = 0;  ///< A 95% interval of the median.
};

struct Timings {
  Timing forward;
  std::optional<Timing> backward;
  std::vector<std::string> warnings;
};

/// Times a workload as opbench times a case. Throws what the call throws, and for bad options.
Timings measure(const Workload& workload, const MeasureOptions& options = {});

/// Times a callable that reads `operands`, which are flushed from the cache before each call. What it returns
/// is freed outside the timed region, and is what backward differentiates.
Timings measure(const std::function<at::Tensor()>& callable, const std::vector<at::Tensor>& operands,
                const MeasureOptions& options = {});

}  // namespace opbench
