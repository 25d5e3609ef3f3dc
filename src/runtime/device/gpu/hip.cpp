#include <hip/hip_runtime_api.h>

#include <array>
#include <filesystem>

#include "os/host.h"
#include "runtime/device/gpu/vendor.h"

namespace opbench::device::vendor {
namespace {

void check(hipError_t status) {
  if (status != hipSuccess) throw std::runtime_error(text::concat("HIP: ", hipGetErrorString(status)));
}

std::filesystem::path driver_folder(const Card& card) { return "/sys/bus/pci/devices/" + card.bus_id; }

/// The amdgpu driver gives frequencies in Hz and power in microwatts, as hwmon files. This gives MHz and
/// watts.
std::optional<double> monitored(const Card& card, const char* file) {
  std::error_code absent;
  const std::filesystem::directory_iterator monitor(driver_folder(card) / "hwmon", absent);
  const auto value = monitor == end(monitor) ? std::nullopt : os::first_line(monitor->path() / file);
  return value ? std::optional(std::strtod(value->c_str(), nullptr) / 1e6) : std::nullopt;
}

}  // namespace

int device_count() {
  int count = 0;
  const auto status = hipGetDeviceCount(&count);
  if (status == hipSuccess && count > 0) return count;
  throw InputError(
      text::concat("this libtorch has ROCm, but this host shows no AMD GPU (", hipGetErrorString(status),
                   "). Check rocminfo, access to /dev/kfd and HIP_VISIBLE_DEVICES, or use -d cpu"));
}

// hipRTC finds its own parts.
void load_kernel_compiler() {}

Card describe(int index) {
  hipDeviceProp_t properties{};
  check(hipGetDeviceProperties(&properties, index));
  std::array<char, 32> bus_id{};
  check(hipDeviceGetPCIBusId(bus_id.data(), bus_id.size(), index));
  // HIP does not report the Infinity Cache behind L2. This is the largest that any card has.
  constexpr std::int64_t infinity_cache = 256 << 20;
  Card card{.vendor = "AMD",
            .name = properties.name,
            .architecture = properties.gcnArchName,
            .bus_id = text::lower(bus_id.data()),
            .multiprocessors = properties.multiProcessorCount,
            .memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem),
            .l2_bytes = properties.l2CacheSize,
            .last_level_cache_bytes = infinity_cache,
            .max_clock_mhz = properties.clockRate / 1e3,
            .event_resolution_ms = 0.001,
            .compute_mode = compute_mode_name(properties.computeMode),
            .driver_release = os::first_line("/sys/module/amdgpu/version")};
  card.uuid = os::first_line(driver_folder(card) / "unique_id");
  card.power_limit_w = monitored(card, "power1_cap");
  check(hipRuntimeGetVersion(&card.runtime_version));
  check(hipDriverGetVersion(&card.driver_version));
  return card;
}

// The driver has no file for the reasons to throttle.
std::optional<protocol::Frequencies> frequencies(const Card& card) {
  const protocol::Frequencies seen{monitored(card, "freq1_input"), monitored(card, "freq2_input")};
  return seen.core_mhz || seen.memory_mhz ? std::optional(seen) : std::nullopt;
}

// By default an event makes the device's writes visible to the host, by writing back and invalidating its
// caches. That would be timed, and would leave no cache warm.
Event::Event() {
  hipEvent_t event = nullptr;
  check(hipEventCreateWithFlags(&event, hipEventDisableSystemFence));
  handle_ = event;
}

Event::~Event() { std::ignore = hipEventDestroy(static_cast<hipEvent_t>(handle_)); }

void Event::record(void* stream) {
  check(hipEventRecord(static_cast<hipEvent_t>(handle_), static_cast<hipStream_t>(stream)));
}

bool Event::reached() const {
  const auto status = hipEventQuery(static_cast<hipEvent_t>(handle_));
  // libtorch would take a "not ready" that was left there for its next kernel's error.
  if (status == hipErrorNotReady)
    std::ignore = hipGetLastError();
  else
    check(status);
  return status == hipSuccess;
}

Milliseconds Event::since(const Event& start) const {
  float elapsed = 0;
  check(hipEventElapsedTime(&elapsed, static_cast<hipEvent_t>(start.handle_),
                            static_cast<hipEvent_t>(handle_)));
  return Milliseconds(elapsed);
}

}  // namespace opbench::device::vendor
