// NVML, as far as opbench and libtorch read it.

#include <cstdio>

#include "tests/gpu/stand_in/card.h"

namespace stand_in {

extern "C" {

int nvmlInit_v2() { return 0; }

/// A handle is the number of the bus.
int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, std::uintptr_t* handle) {
  *handle = std::strtoul(bus_id + sizeof "0000", nullptr, 16);
  return 0;
}

int nvmlSystemGetDriverVersion(char* text, unsigned room) { return std::snprintf(text, room, "580.0.1") < 0; }

int nvmlDeviceGetUUID(std::uintptr_t handle, char* text, unsigned room) {
  return std::snprintf(text, room, "GPU-stand-in-%d", static_cast<int>(handle)) < 0;
}

int nvmlDeviceGetEnforcedPowerLimit(std::uintptr_t, unsigned* milliwatts) {
  *milliwatts = 300'000;
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(std::uintptr_t, unsigned* count) {
  constexpr int insufficient_size = 7;
  *count = static_cast<unsigned>(setting("OTHER_PROCESSES", 0));
  return *count > 0 ? insufficient_size : 0;
}

int nvmlDeviceGetComputeRunningProcesses(std::uintptr_t, unsigned* count) {
  *count = 0;
  return 0;
}

int nvmlDeviceGetClockInfo(std::uintptr_t, int domain, unsigned* mhz) {
  constexpr int memory = 2, memory_mhz = 1500;
  const int working_mhz = card().pauses_to_cool > 0 ? core_mhz / 2 : core_mhz;
  *mhz = domain == memory ? memory_mhz : card().is_busy() ? working_mhz : idle_mhz;
  return 0;
}

int nvmlDeviceGetCurrentClocksEventReasons(std::uintptr_t, unsigned long long* reasons) {
  constexpr unsigned idle = 0x1, power_cap = 0x4;
  *reasons = !card().is_busy() ? idle : card().pauses_to_cool > 0 ? power_cap : 0;
  return 0;
}
}

}  // namespace stand_in
