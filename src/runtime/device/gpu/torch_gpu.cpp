#include "runtime/device/gpu/torch_gpu.h"

// A ROCm build keeps most names, in headers of its own.
#ifdef USE_ROCM
#include <ATen/hip/HIPGraph.h>
#include <ATen/hip/Sleep.h>
#else
#include <ATen/cuda/CUDAGraph.h>
#include <ATen/cuda/Sleep.h>
#endif

namespace at::cuda {
// Its own header would need those of every maths library of the vendor.
void clearCublasWorkspaces();  // NOLINT(readability-identifier-naming)
}  // namespace at::cuda

namespace opbench::device::torch_gpu {

void* current_stream() {
#ifdef USE_ROCM
  return c10::hip::getCurrentHIPStream().stream();
#else
  return c10::cuda::getCurrentCUDAStream().stream();
#endif
}

void spin(std::int64_t cycles) { at::cuda::sleep(cycles); }

Graph capture(const std::function<void()>& calls) {
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  // A case's graphs run one at a time and keep no output, so they share a pool. It ends with the last of
  // them.
  static std::weak_ptr<at::cuda::CUDAGraph> previous;
  const auto sibling = previous.lock();
  graph->capture_begin(sibling ? sibling->pool() : c10::MempoolId_t{0, 0});
  try {
    calls();
  } catch (...) {
    // The stream must leave capture, and the first error is the one that tells why it failed.
    try {
      graph->capture_end();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
    throw;
  }
  graph->capture_end();
  previous = graph;
  return [graph] { graph->replay(); };
}

void free_workspaces() { at::cuda::clearCublasWorkspaces(); }

}  // namespace opbench::device::torch_gpu
