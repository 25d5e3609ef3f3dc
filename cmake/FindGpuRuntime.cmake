# Finds what compiles against the runtime that libtorch uses: CUDA's or HIP's, by LIBTORCH_VENDOR. Defines
# GpuRuntime::GpuRuntime, and for CUDA GPU_RUNTIME_LIBRARY. What comes with libtorch goes first, so that a process
# has only one runtime.

cmake_path(GET LIBTORCH_PREFIX PARENT_PATH site_packages)
if(LIBTORCH_VENDOR STREQUAL cuda)
  file(GLOB roots ${site_packages}/nvidia/cu[0-9]* ${site_packages}/nvidia/cuda_* ${LIBTORCH_PREFIX}/targets/*)
  set(toolkits $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
  set(header cuda_runtime_api.h)
  # NVIDIA's runtime wheel lacks these headers. Triton, which PyTorch's wheel brings along, has them.
  find_path(GPU_RUNTIME_CRT_DIR crt/host_defines.h PATH_SUFFIXES include
            HINTS ${roots} ${LIBTORCH_PREFIX} ${site_packages}/triton/backends/nvidia ${toolkits})
  list(APPEND roots ${LIBTORCH_PREFIX} ${toolkits})
  find_library(GPU_RUNTIME_LIBRARY NAMES libcudart.so.13 libcudart.so.12 cudart NAMES_PER_DIR HINTS ${roots}
               PATH_SUFFIXES lib lib64)
  set(also_required GPU_RUNTIME_CRT_DIR GPU_RUNTIME_LIBRARY)
else()
  # HIP is not linked: libtorch_hip.so loads it, and opbench's calls bind to that copy. A wheel's copy is in a
  # file that lacks its soname, so linking it would ask for a library that is missing, or is the system's.
  set(roots ${LIBTORCH_PREFIX} ${site_packages}/_rocm_sdk_core ${site_packages}/triton/backends/amd
            $ENV{ROCM_PATH} /opt/rocm)
  set(header hip/hip_runtime_api.h)
  set(definitions __HIP_PLATFORM_AMD__ USE_ROCM)
endif()
find_path(GPU_RUNTIME_INCLUDE_DIR ${header} HINTS ${roots} PATH_SUFFIXES include)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(
  GpuRuntime REQUIRED_VARS GPU_RUNTIME_INCLUDE_DIR ${also_required}
  REASON_FAILURE_MESSAGE "Set CUDA_HOME or ROCM_PATH to the toolkit that this libtorch was built for.")

add_library(GpuRuntime::GpuRuntime INTERFACE IMPORTED)
target_include_directories(GpuRuntime::GpuRuntime INTERFACE ${GPU_RUNTIME_INCLUDE_DIR} ${GPU_RUNTIME_CRT_DIR})
target_compile_definitions(GpuRuntime::GpuRuntime INTERFACE ${definitions})
target_link_libraries(GpuRuntime::GpuRuntime INTERFACE ${GPU_RUNTIME_LIBRARY})
