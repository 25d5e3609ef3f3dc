#include "worker/capture/observers.h"

#include <ATen/Context.h>
#include <c10/util/Logging.h>
#include <torch/csrc/profiler/standalone/execution_trace_observer.h>
#include <torch/version.h>

#include <algorithm>

#include "text/error.h"

namespace opbench::capture {

namespace impl = torch::profiler::impl;

impl::ExperimentalConfig counters_for(const std::optional<protocol::Cupti>& cupti,
                                      const device::Device& device) {
  impl::ExperimentalConfig config;
  if (!cupti) return config;
  if (!device.torch_device().is_cuda() || at::globalContext().hasROCM())
    throw InputError("--cupti-profiler reads an NVIDIA GPU's counters, and the device is " + device.name() +
                     ". Use -d cuda, or --perf on a CPU and --rocprof on an AMD GPU");
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 214
  throw InputError("--cupti-profiler: libtorch " TORCH_VERSION
                   " has dropped Kineto's range profiler, and would ignore the metrics. Use --ncu");
#else
  config.profiler_metrics = cupti->metrics;
  config.profiler_measure_per_kernel = cupti->per_kernel;
  return config;
#endif
}

ExecutionTraceObserver::ExecutionTraceObserver(const std::string& file, std::int64_t calls)
    : log_level_(FLAGS_caffe2_log_level) {
  if (!impl::addExecutionTraceObserver(file)) throw std::runtime_error("libtorch cannot write " + file);
  // Errors only: the observer announces each start and stop as a warning.
  FLAGS_caffe2_log_level = std::max(log_level_, 2);
  impl::enableExecutionTraceObserver();
  constexpr std::int64_t spare_for_a_call = 256;
  while (std::ssize(spare_labels_) < std::min<std::int64_t>(calls * spare_for_a_call, 1 << 16))
    spare_labels_.emplace_back(at::RecordScope::USER_SCOPE).before("spare");
}

ExecutionTraceObserver::~ExecutionTraceObserver() {
  impl::removeExecutionTraceObserver();
  FLAGS_caffe2_log_level = log_level_;
}

}  // namespace opbench::capture
