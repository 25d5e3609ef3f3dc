// CUDA's runtime: devices, contexts, errors and memory.

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "tests/gpu/stand_in/card.h"

namespace stand_in {
namespace {

constexpr int cuda_version = 13000, multiprocessors = 108;
int current_device = 0;

/// Names a file. Whichever process has it locked owns the card.
const char* exclusive_lock() { return std::getenv("STAND_IN_EXCLUSIVE_LOCK"); }

/// Making a context really takes the time, since it is another process that waits for it.
cudaError_t make_context() {
  static const cudaError_t outcome = [] {
    usleep(static_cast<useconds_t>(1000 * setting("CONTEXT_MS", 0)));
    const bool refused = exclusive_lock() && flock(open(exclusive_lock(), O_CREAT | O_RDWR | O_CLOEXEC, 0600),
                                                   LOCK_EX | LOCK_NB) != 0;
    return refused ? cudaErrorDevicesUnavailable : cudaSuccess;
  }();
  return outcome == cudaSuccess ? outcome : card().fail(card().sticky_error = outcome);
}

}  // namespace

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(setting("GPUS", 1));
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return make_context();
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = cuda_version;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) { return cudaDriverGetVersion(version); }

cudaError_t cudaPeekAtLastError() {
  // libtorch asks this after every launch, and on device 0 it need not have set a device before.
  std::ignore = make_context();
  return card().sticky_error ? card().sticky_error : card().last_error;
}

cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  card().last_error = cudaSuccess;
  return error;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {};
  cudaDeviceProp& p = *properties;
  const char* const name = std::getenv("STAND_IN_NAME");
  std::snprintf(p.name, sizeof p.name, "%s", name ? name : "Stand-in GPU");
  p.major = 8;
  p.multiProcessorCount = multiprocessors;
  p.l2CacheSize = l2_bytes;
  p.totalGlobalMem = card().total_bytes();
  p.warpSize = 32;
  p.maxBlocksPerMultiProcessor = 32;
  p.maxThreadsPerMultiProcessor = 2048;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = 1024;
  p.maxThreadsDim[2] = 64;
  p.maxGridSize[0] = INT32_MAX;
  p.maxGridSize[1] = p.maxGridSize[2] = 65535;
  p.regsPerBlock = p.regsPerMultiprocessor = 65536;
  p.sharedMemPerBlock = 48 << 10;
  p.sharedMemPerBlockOptin = p.sharedMemPerMultiprocessor = 163 << 10;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  const std::map<cudaDeviceAttr, int> known{
      {cudaDevAttrClockRate, core_mhz * 1000},
      {cudaDevAttrMemoryClockRate, 1'000'000},
      {cudaDevAttrGlobalMemoryBusWidth, static_cast<int>(bytes_per_nanosecond) * 8 / 2},
      {cudaDevAttrMultiProcessorCount, multiprocessors},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, 163 << 10},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, 163 << 10},
      {cudaDevAttrComputeMode, exclusive_lock() ? cudaComputeModeExclusiveProcess : cudaComputeModeDefault}};
  *value = known.contains(attribute) ? known.at(attribute) : 1024;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int room, int device) {
  std::snprintf(text, room, "0000:%02X:00.0", device + 1);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = card().free_bytes();
  *total = card().total_bytes();
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) { return card().allocate(address, bytes); }
cudaError_t cudaFree(void* address) { return card().free(address); }

cudaError_t cudaHostAlloc(void** address, std::size_t bytes, unsigned) {
  *address = std::calloc(bytes, 1);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
  std::free(address);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  *attributes = {.type = card().owns(address) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered,
                 .device = current_device};
  return cudaSuccess;
}
}

}  // namespace stand_in
