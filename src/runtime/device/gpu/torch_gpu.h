#pragma once

#include "runtime/device/device.h"

// What timing needs from libtorch's GPU library, beyond its device-generic interfaces.
namespace opbench::device::torch_gpu {

/// The vendor's handle of the current stream.
void* current_stream();
/// Queues a kernel that only waits.
void spin(std::int64_t cycles);
Graph capture(const std::function<void()>& calls);
/// Those of the BLAS library, which count as tensors until then.
void free_workspaces();

}  // namespace opbench::device::torch_gpu
