#include "runtime/device/kineto.h"

#include <cstdlib>
#include <iostream>

namespace opbench::device {

Kineto::Kineto(const Device& device, const torch::profiler::impl::ExperimentalConfig& counters,
               const std::unordered_set<at::RecordScope>& scopes) {
  namespace impl = torch::profiler::impl;
  // Above every level that Kineto has: it would announce each start and stop.
  setenv("KINETO_LOG_LEVEL", "6", 0);
  impl::ProfilerConfig config(impl::ProfilerState::KINETO, /*report_input_shapes=*/true);
  config.experimental_config = counters;
  std::set activities{impl::ActivityType::CPU};
  if (device.torch_device().is_cuda()) activities.insert(impl::ActivityType::CUDA);
  torch::autograd::profiler::prepareProfiler(config, activities);
  torch::autograd::profiler::enableProfiler(config, activities, scopes);
}

Kineto::~Kineto() {
  try {
    if (running_) stop();
  } catch (const std::exception& error) {
    std::cerr << "Kineto did not stop: " << error.what() << '\n';
  }
}

Kineto::Result Kineto::stop() {
  running_ = false;
  return torch::autograd::profiler::disableProfiler();
}

}  // namespace opbench::device
