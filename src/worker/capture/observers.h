#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "protocol/capture.h"
#include "runtime/device/kineto.h"

namespace opbench::capture {

/// libtorch's execution trace observer, which is on for as long as this object lives.
class ExecutionTraceObserver {
 public:
  /// `calls` says about how many it will see.
  ExecutionTraceObserver(const std::string& file, std::int64_t calls);
  ExecutionTraceObserver(const ExecutionTraceObserver&) = delete;
  ExecutionTraceObserver& operator=(const ExecutionTraceObserver&) = delete;
  ~ExecutionTraceObserver();

 private:
  /// For an operator with an input that has no strides, such as a CSR tensor, the observer pops its stack
  /// without having pushed, and crashes once it is empty. These labels give it something to pop. They close
  /// after the observer is gone, so none is written.
  std::deque<at::RecordFunction> spare_labels_;
  int log_level_;
};

/// What makes Kineto collect these counters, if any. Throws InputError where libtorch cannot.
torch::profiler::impl::ExperimentalConfig counters_for(const std::optional<protocol::Cupti>& cupti,
                                                       const device::Device& device);

}  // namespace opbench::capture
