// CUDA's runtime: how kernels are registered and launched, and how long each takes.

#include <cstring>
#include <string_view>
#include <unordered_map>

#include "tests/gpu/stand_in/card.h"
#include "tests/gpu/stand_in/planted.h"

namespace stand_in {
namespace {

/// Libraries register their kernels before this one's statics are made.
std::unordered_map<const void*, const char*>& kernel_names() {
  static auto* const names = new std::unordered_map<const void*, const char*>;
  return *names;
}

struct Configuration {
  dim3 grid, block;
  std::size_t shared_bytes;
  cudaStream_t stream;
};
thread_local Configuration configuration;

Time from_microseconds(double microseconds) {
  return std::chrono::round<Time>(std::chrono::duration<double, std::micro>(microseconds));
}

Kernel streaming(const char* name, std::int64_t bytes, Touches if_large, Touches if_small) {
  return {name, least_kernel + Time(bytes / bytes_per_nanosecond), bytes >= l2_bytes ? if_large : if_small};
}

Kernel kernel_of(const void* function, dim3 grid, void** arguments) {
  const char* const name = kernel_names().at(function);
  const auto is = [&](std::string_view part) {
    return std::string_view(name).find(part) != std::string_view::npos;
  };
  const std::int64_t blocks = std::int64_t{grid.x} * grid.y * grid.z;
  if (is("spin_kernel"))
    return {name, *static_cast<std::int64_t*>(arguments[0]) * 1000ns / core_mhz, Touches::nothing};
  if (is("reduce_kernel") && is("sum_functorIfff")) {
    // The beginning of libtorch's ReduceOp for a sum of floats.
    struct Reduction {
      int functor;
      float identity;
      int element_bytes, inputs;
    } reduction{};
    std::memcpy(&reduction, arguments[0], sizeof reduction);
    return streaming(name, std::int64_t{reduction.inputs} * reduction.element_bytes, Touches::all_by_reading,
                     Touches::cached_data);
  }
  constexpr std::int64_t bytes_of_a_block = 4096;
  return streaming(name, blocks * bytes_of_a_block,
                   is("FillFunctor") ? Touches::all_by_writing : Touches::uncached_data,
                   Touches::uncached_data);
}

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void*) {
  static void* handle = nullptr;
  return &handle;
}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar() {}
void __cudaRegisterFunction(void**, const char* function, char*, const char* name) {
  kernel_names()[function] = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream) {
  configuration = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                       cudaStream_t* stream) {
  *grid = configuration.grid;
  *block = configuration.block;
  *shared_bytes = configuration.shared_bytes;
  *stream = configuration.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  *kernel = function;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3, void** arguments, std::size_t,
                             cudaStream_t stream) {
  return card().launch(kernel_of(function, grid, arguments), stream);
}

cudaError_t __cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(function, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  return cudaLaunchKernel(function, config->gridDim, config->blockDim, arguments, 0, config->stream);
}

cudaError_t cudaMemsetAsync(void*, int, std::size_t bytes, cudaStream_t stream) {
  return card().launch(
      streaming("memset", static_cast<std::int64_t>(bytes), Touches::all_by_writing, Touches::uncached_data),
      stream);
}

cudaError_t cudaMemcpyAsync(void* to, const void*, std::size_t bytes, cudaMemcpyKind, cudaStream_t stream) {
  if (!card().owns(to)) std::memset(to, 0, bytes);
  return card().launch(
      streaming("memcpy", static_cast<std::int64_t>(bytes), Touches::uncached_data, Touches::uncached_data),
      stream);
}

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  *attributes = {.maxThreadsPerBlock = 1024, .numRegs = 32, .ptxVersion = 80, .binaryVersion = 80};
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int, std::size_t,
                                                                   unsigned) {
  *blocks = 4;
  return cudaSuccess;
}

cudaError_t stand_in_launch(double microseconds, bool reads, cudaStream_t stream) {
  return card().launch({"known_kernel", from_microseconds(microseconds),
                        reads ? Touches::cached_data : Touches::uncached_data},
                       stream);
}

void stand_in_work_on_host(double microseconds) { card().host += from_microseconds(microseconds); }

void stand_in_break() { card().sticky_error = cudaErrorIllegalAddress; }
}

}  // namespace stand_in
