#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "protocol/measurement.h"
#include "text/units.h"

// What only a GPU vendor's own runtime can tell or do. The build takes cuda.cpp or hip.cpp.
namespace opbench::device::vendor {

/// The optional facts are absent where the vendor's management library or driver does not tell.
struct Card {
  std::string vendor, name, architecture, bus_id;
  int multiprocessors = 0, runtime_version = 0, driver_version = 0;
  std::int64_t memory_bytes = 0, l2_bytes = 0;
  std::int64_t last_level_cache_bytes = 0;
  double max_clock_mhz = 0, event_resolution_ms = 0;
  std::string compute_mode;  ///< "default", "exclusive-thread", "prohibited" or "exclusive-process".
  std::optional<std::string> driver_release, uuid, mig_profile;
  std::optional<double> power_limit_w, memory_bytes_per_second;
  std::optional<int> other_processes;
};
OPBENCH_JSON_FIELDS(Card, vendor, name, architecture, bus_id, multiprocessors, runtime_version,
                    driver_version, memory_bytes, l2_bytes, last_level_cache_bytes, max_clock_mhz,
                    event_resolution_ms, compute_mode, driver_release, uuid, mig_profile, power_limit_w,
                    memory_bytes_per_second, other_processes)

/// CUDA and HIP number their compute modes alike.
inline std::string compute_mode_name(std::size_t mode) {
  return std::array{"default", "exclusive-thread", "prohibited", "exclusive-process"}.at(mode);
}

/// At least 1. Throws InputError, saying whether the driver or a device is missing.
int device_count();

/// Loads what the compiler of run-time kernels needs and cannot find by itself.
void load_kernel_compiler();

/// Makes no context, so that a process that calls it first does not count itself among the others.
Card describe(int index);

/// Nothing where the vendor's library or driver does not tell. It only reads.
std::optional<protocol::Frequencies> frequencies(const Card& card);

/// A timing event on the current device. libtorch's own cannot be given HIP's flags.
class Event {
 public:
  Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  void record(void* stream);
  bool reached() const;
  /// Both must have been reached.
  Milliseconds since(const Event& start) const;

 private:
  void* handle_ = nullptr;
};

}  // namespace opbench::device::vendor
