#include "sweep/environment.h"

#include <algorithm>
#include <span>

#include "os/process.h"

namespace opbench::sweep {
namespace {

/// Libraries add variables with each release, so whole families count.
constexpr std::string_view steering_prefixes[] = {
    // PyTorch
    "ATEN_", "TORCH_", "TORCHINDUCTOR_", "PYTORCH_", "FBGEMM_", "DISABLE_ADDMM_", "THP_MEM_ALLOC_",
    // The CPU's libraries
    "MKL_", "MKLDNN_", "DNNL_", "ONEDNN_", "OPENBLAS_", "BLIS_", "ZENDNN_", "LRU_CACHE_CAPACITY",
    // Threads and allocators
    "OMP_", "GOMP_", "KMP_", "MALLOC_", "TCMALLOC_", "MIMALLOC_", "GLIBC_TUNABLES",
    // NVIDIA
    "CUBLAS", "CUDNN_", "NVIDIA_TF32_OVERRIDE", "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING",
    "CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_FORCE_PTX_JIT", "CUDA_AUTO_BOOST", "CUDA_SCALE_LAUNCH_QUEUES",
    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
    // AMD
    "MIOPEN_", "ROCBLAS_", "HIPBLASLT_", "HIP_LAUNCH_BLOCKING", "HIP_FORCE_DEV_KERNARG", "AMD_SERIALIZE_",
    "HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK", "HSA_ENABLE_SDMA", "GPU_MAX_HW_QUEUES"};

/// Within those families, these name places, which differ from job to job, or only steer builds and messages.
constexpr std::string_view harmless_parts[] = {"_PATH_",
                                               "_DIR_",
                                               "_HOME_",
                                               "_ROOT_",
                                               "_FILE_",
                                               "_LOG",
                                               "_TOKEN_",
                                               "_ARCH_LIST_",
                                               "_BUILD_",
                                               "_WARNINGS_",
                                               "_SHOW_",
                                               "_DISPLAY_",
                                               "TORCH_VERSION_",
                                               "CUBLAS_VERSION_",
                                               "CUDNN_VERSION_",
                                               "MKL_VERSION_",
                                               "_FRONTEND_VERSION_",
                                               "_NCCL_",
                                               "_INIT_AT_FORK_",
                                               "_DUPLICATE_LIB_OK_"};

/// Sites preload their own tools into each job. These are the libraries that stand in for libtorch's.
constexpr std::string_view steering_libraries[] = {"malloc", "omp", "mkl", "blas"};

bool has_any(std::string_view text, std::span<const std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != std::string_view::npos; });
}

std::string steering_preloads(std::string list) {
  std::ranges::replace(list, ' ', ':');
  std::vector<std::string> names;
  for (const std::filesystem::path library : text::split(list, ':'))
    if (has_any(library.filename().string(), steering_libraries)) names.push_back(library.filename());
  return text::join(names, ":");
}

}  // namespace

results::Environment kernel_environment(const client::WorkerOptions& worker) {
  const auto from_threads = client::WorkerOptions{.setup = worker.setup}.full_environment();
  results::Environment found;
  for (const std::string& entry : os::environment_with(worker.full_environment())) {
    const std::string name = entry.substr(0, entry.find('=')), value = entry.substr(entry.find('=') + 1);
    const bool steers =
        std::ranges::any_of(steering_prefixes, [&](auto prefix) { return name.starts_with(prefix); });
    if (steers && !has_any(name + '_', harmless_parts) && std::ranges::count(from_threads, entry) == 0)
      found[name] = value;
    if (name == "LD_PRELOAD" && !steering_preloads(value).empty()) found[name] = steering_preloads(value);
  }
  return found;
}

}  // namespace opbench::sweep
