#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <array>
#include <filesystem>

#include "runtime/device/gpu/vendor.h"

namespace opbench::device::vendor {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(text::concat("CUDA: ", cudaGetErrorString(status)));
}

int attribute(cudaDeviceAttr name, int index) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, index));
  return value;
}

std::string dotted(int version) { return text::concat(version / 1000, '.', version % 1000 / 10); }

constexpr int nvml_success = 0, nvml_insufficient_size = 7, nvml_function_not_found = 13;

/// Calls NVML, which comes with the driver and not with PyTorch, and gives its status.
template <typename... Arguments>
int nvml_status(const char* function, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  const auto call = library ? reinterpret_cast<int (*)(Arguments...)>(dlsym(library, function)) : nullptr;
  return call ? call(arguments...) : nvml_function_not_found;
}

template <typename... Arguments>
bool nvml(const char* function, Arguments... arguments) {
  return nvml_status(function, arguments...) == nvml_success;
}

/// By the bus, since NVML numbers devices in its own order and ignores CUDA_VISIBLE_DEVICES. Null without
/// NVML.
void* nvml_handle(const Card& card) {
  static const bool started = nvml("nvmlInit_v2");
  void* handle = nullptr;
  return started && nvml("nvmlDeviceGetHandleByPciBusId_v2", card.bus_id.c_str(), &handle) ? handle : nullptr;
}

void add_nvml_facts(Card& card) {
  void* const handle = nvml_handle(card);
  if (!handle) return;
  std::array<char, 96> reply{};
  const auto room = static_cast<unsigned>(reply.size());
  if (nvml("nvmlSystemGetDriverVersion", reply.data(), room)) card.driver_release = reply.data();
  if (nvml("nvmlDeviceGetUUID", handle, reply.data(), room)) card.uuid = reply.data();
  if (unsigned milliwatts = 0; nvml("nvmlDeviceGetEnforcedPowerLimit", handle, &milliwatts))
    card.power_limit_w = milliwatts / 1e3;
  // Given no room for the processes, NVML says how many there are.
  unsigned count = 0;
  const int status =
      nvml_status("nvmlDeviceGetComputeRunningProcesses_v3", handle, &count, static_cast<void*>(nullptr));
  if (status == nvml_success || status == nvml_insufficient_size)
    card.other_processes = static_cast<int>(count);
}

}  // namespace

int device_count() {
  int count = 0, driver = 0;
  const auto status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  cudaDriverGetVersion(&driver);
  if (driver == 0) {
    throw InputError(
        "this libtorch has CUDA, but this host has no NVIDIA driver. Install one, give the container its "
        "GPUs, or use -d cpu");
  }
  if (status == cudaErrorInsufficientDriver) {
    throw InputError(text::concat("this host's NVIDIA driver supports CUDA ", dotted(driver),
                                  ", and this libtorch needs ", dotted(CUDART_VERSION),
                                  ". Update the driver, or build against a PyTorch for an older CUDA"));
  }
  throw InputError(text::concat("this libtorch has CUDA, but this host shows no NVIDIA GPU (",
                                cudaGetErrorString(status), "). Check nvidia-smi and CUDA_VISIBLE_DEVICES"));
}

// NVRTC opens its builtins by bare name, and CUDA 13's wheel gives it no run path. `import torch` does this
// too.
void load_kernel_compiler() {
  Dl_info runtime{};
  if (dladdr(dlsym(RTLD_DEFAULT, "cudaGetDeviceCount"), &runtime) == 0) return;
  const auto builtins = "libnvrtc-builtins.so." + dotted(CUDART_VERSION);
  dlopen(std::filesystem::path(runtime.dli_fname).replace_filename(builtins).c_str(), RTLD_NOW);
}

Card describe(int index) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index));
  std::array<char, 32> bus_id{};
  check(cudaDeviceGetPCIBusId(bus_id.data(), bus_id.size(), index));
  Card card{.vendor = "NVIDIA",
            .name = properties.name,
            .architecture = text::concat("sm_", properties.major, properties.minor),
            .bus_id = bus_id.data(),
            .multiprocessors = properties.multiProcessorCount,
            .memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem),
            .l2_bytes = properties.l2CacheSize,
            .last_level_cache_bytes = properties.l2CacheSize,
            .max_clock_mhz = attribute(cudaDevAttrClockRate, index) / 1e3,
            .event_resolution_ms = 0.0005,
            .compute_mode = compute_mode_name(attribute(cudaDevAttrComputeMode, index))};
  // In kHz and bits, with two transfers a cycle.
  card.memory_bytes_per_second = 2e3 * attribute(cudaDevAttrMemoryClockRate, index) *
                                 attribute(cudaDevAttrGlobalMemoryBusWidth, index) / 8;
  // A MIG instance is named as in "NVIDIA A100-SXM4-40GB MIG 1g.5gb".
  constexpr std::string_view mig = " MIG ";
  if (const auto at = card.name.find(mig); at != std::string::npos)
    card.mig_profile = card.name.substr(at + mig.size());
  check(cudaRuntimeGetVersion(&card.runtime_version));
  check(cudaDriverGetVersion(&card.driver_version));
  add_nvml_facts(card);
  return card;
}

std::optional<protocol::Frequencies> frequencies(const Card& card) {
  void* const handle = nvml_handle(card);
  if (!handle) return std::nullopt;

  protocol::Frequencies seen;
  constexpr int sm_clock = 1, memory_clock = 2;
  if (unsigned mhz = 0; nvml("nvmlDeviceGetClockInfo", handle, sm_clock, &mhz)) seen.core_mhz = mhz;
  if (unsigned mhz = 0; nvml("nvmlDeviceGetClockInfo", handle, memory_clock, &mhz)) seen.memory_mhz = mhz;
  unsigned long long reasons = 0;
  if (!nvml("nvmlDeviceGetCurrentClocksEventReasons", handle, &reasons))
    nvml("nvmlDeviceGetCurrentClocksThrottleReasons", handle, &reasons);
  // Idling, and clocks that an administrator has fixed, are no throttling.
  for (const auto& [bit, name] : {std::pair{0x4, "power cap"},
                                  {0x8, "hardware slowdown"},
                                  {0x10, "sync boost"},
                                  {0x20, "software thermal"},
                                  {0x40, "hardware thermal"},
                                  {0x80, "power brake"}})
    if (reasons & bit) seen.throttle.emplace_back(name);
  return seen;
}

Event::Event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDefault));
  handle_ = event;
}

Event::~Event() { std::ignore = cudaEventDestroy(static_cast<cudaEvent_t>(handle_)); }

void Event::record(void* stream) {
  check(cudaEventRecord(static_cast<cudaEvent_t>(handle_), static_cast<cudaStream_t>(stream)));
}

bool Event::reached() const {
  const auto status = cudaEventQuery(static_cast<cudaEvent_t>(handle_));
  // libtorch would take a "not ready" that was left there for its next kernel's error.
  if (status == cudaErrorNotReady)
    std::ignore = cudaGetLastError();
  else
    check(status);
  return status == cudaSuccess;
}

Milliseconds Event::since(const Event& start) const {
  float elapsed = 0;
  check(cudaEventElapsedTime(&elapsed, static_cast<cudaEvent_t>(start.handle_),
                             static_cast<cudaEvent_t>(handle_)));
  return Milliseconds(elapsed);
}

}  // namespace opbench::device::vendor
