#pragma once

#include <torch/csrc/autograd/profiler_kineto.h>

#include <memory>
#include <unordered_set>

#include "runtime/device/device.h"

namespace opbench::device {

/// libtorch's profiler, which records the host and `device` for as long as this object lives.
class Kineto {
 public:
  using Result = std::unique_ptr<torch::autograd::profiler::ProfilerResult>;

  /// Of the host's calls it records those of `scopes`; if that is empty, all.
  explicit Kineto(const Device& device, const torch::profiler::impl::ExperimentalConfig& counters = {},
                  const std::unordered_set<at::RecordScope>& scopes = {});
  Kineto(const Kineto&) = delete;
  Kineto& operator=(const Kineto&) = delete;
  ~Kineto();

  Result stop();

 private:
  bool running_ = true;
};

}  // namespace opbench::device
