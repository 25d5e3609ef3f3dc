#pragma once

#include <torch/csrc/autograd/profiler_kineto.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "protocol/capture.h"
#include "runtime/device/device.h"

// libtorch's two observers, each on for as long as its object lives.
namespace opbench::capture {

class ExecutionTrace {
 public:
  /// `calls` says about how many it will see.
  ExecutionTrace(const std::string& file, std::int64_t calls);
  ExecutionTrace(const ExecutionTrace&) = delete;
  ExecutionTrace& operator=(const ExecutionTrace&) = delete;
  ~ExecutionTrace();

 private:
  /// For an operator with an input that has no strides, such as a CSR tensor, the observer pops its stack
  /// without having pushed, and crashes once it is empty. These labels give it something to pop. They close
  /// after the observer is gone, so none is written.
  std::deque<at::RecordFunction> spare_labels_;
  int log_level_;
};

class Kineto {
 public:
  /// Throws InputError where libtorch cannot collect the counters.
  Kineto(const device::Device& device, const std::optional<protocol::Cupti>& cupti);
  Kineto(const Kineto&) = delete;
  Kineto& operator=(const Kineto&) = delete;
  ~Kineto();

  std::unique_ptr<torch::autograd::profiler::ProfilerResult> stop();

 private:
  bool running_ = true;
};

}  // namespace opbench::capture
