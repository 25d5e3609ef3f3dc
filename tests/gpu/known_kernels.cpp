// Operators whose work on the stand-in CUDA runtime has a length that the caller chooses.

#include <ATen/Context.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "tests/gpu/stand_in/planted.h"

namespace {

cudaStream_t stream_named(c10::string_view name) {
  static const c10::cuda::CUDAStream other = c10::cuda::getStreamFromPool();
  if (name == "default") return nullptr;
  return name == "current" ? c10::cuda::getCurrentCUDAStream() : other;
}

/// Makes what is queued on `waiting` from now on wait for what `awaited` has now.
void join(cudaStream_t waiting, cudaStream_t awaited) {
  cudaEvent_t event = nullptr;
  C10_CUDA_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  C10_CUDA_CHECK(cudaEventRecord(event, awaited));
  C10_CUDA_CHECK(cudaStreamWaitEvent(waiting, event, 0));
  C10_CUDA_CHECK(cudaEventDestroy(event));
}

at::Tensor run(const at::Tensor& input, double us, std::int64_t kernels, c10::string_view stream,
               double host_us, double first_call_us, bool reads, bool waits) {
  static bool first = true;
  stand_in_work_on_host(host_us + (std::exchange(first, false) ? first_call_us : 0));
  cudaStream_t const current = stream_named("current"), chosen = stream_named(stream);
  if (stream == "joined") join(chosen, current);
  for (std::int64_t kernel = 0; kernel < kernels; ++kernel)
    C10_CUDA_CHECK(stand_in_launch(us, reads, chosen));
  if (stream == "joined") join(current, chosen);
  if (waits) C10_CUDA_CHECK(cudaStreamSynchronize(chosen));
  return input.alias();
}

at::Tensor illegal_address(const at::Tensor& input) {
  stand_in_break();
  return input.alias();
}

}  // namespace

TORCH_LIBRARY(known, library) {
  library.def(
      "run(Tensor input, float us, int kernels=1, str stream='current', float host_us=0, float "
      "first_call_us=0, "
      "bool reads=False, bool waits=False) -> Tensor",
      run);
  library.def("illegal_address(Tensor input) -> Tensor", illegal_address);
  // The stand-in has no cuDNN, so convolutions take libtorch's own kernels.
  at::globalContext().setUserEnabledCuDNN(false);
}
