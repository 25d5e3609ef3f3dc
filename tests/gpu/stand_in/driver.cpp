// The driver, which libtorch calls for contexts and for kernels that it compiles at run time. This file is
// compiled alone, since it does not declare these functions as cuda.h does.

#include <dlfcn.h>

#include "tests/gpu/stand_in/card.h"

namespace stand_in {

extern "C" {

int unsupported() { return cudaErrorNotSupported; }

// libtorch and Triton demand that these exist, and need none of them to work.
#define UNSUPPORTED(name) int name() __attribute__((alias("unsupported")))
UNSUPPORTED(cuCtxGetDevice);
UNSUPPORTED(cuCtxGetLimit);
UNSUPPORTED(cuCtxSetCurrent);
UNSUPPORTED(cuCtxSetLimit);
UNSUPPORTED(cuDeviceGet);
UNSUPPORTED(cuDeviceGetAttribute);
UNSUPPORTED(cuDevicePrimaryCtxRetain);
UNSUPPORTED(cuDriverGetVersion);
UNSUPPORTED(cuFuncGetAttribute);
UNSUPPORTED(cuFuncSetAttribute);
UNSUPPORTED(cuFuncSetCacheConfig);
UNSUPPORTED(cuGetErrorString);
UNSUPPORTED(cuModuleUnload);
UNSUPPORTED(cuPointerGetAttribute);
UNSUPPORTED(nvmlDeviceGetNvLinkRemoteDeviceType);
UNSUPPORTED(nvmlDeviceGetNvLinkRemotePciInfo_v2);
UNSUPPORTED(nvmlSystemGetCudaDriverVersion_v2);

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult* found) {
  void* const known = dlsym(RTLD_DEFAULT, name);
  *function = known ? known : reinterpret_cast<void*>(unsupported);
  if (found) *found = cudaDriverEntryPointSuccess;
  return cudaSuccess;
}

int cuDevicePrimaryCtxGetState(int, unsigned* flags, int* active) {
  *flags = 0;
  *active = 1;
  return 0;
}

int cuCtxGetCurrent(void** context) {
  *context = &card();
  return 0;
}

int cuModuleGetFunction(void** function) { return cuCtxGetCurrent(function); }
int cuModuleLoadData() { return 0; }

int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   cudaStream_t stream) {
  return card().launch({"compiled_at_run_time", least_kernel}, stream);
}
}

}  // namespace stand_in
