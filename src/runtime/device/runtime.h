#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "protocol/measurement.h"
#include "text/units.h"

// What only a GPU vendor's own runtime can tell. The build takes vendor/cuda.cpp or vendor/hip.cpp.
namespace opbench::device::runtime {

struct Card {
  std::string vendor, name, architecture, bus_id;
  int multiprocessors = 0, runtime_version = 0, driver_version = 0;
  std::int64_t memory_bytes = 0, l2_bytes = 0;
  std::int64_t last_level_cache_bytes = 0;
  double max_clock_mhz = 0, event_resolution_ms = 0;
};
OPBENCH_JSON_FIELDS(Card, vendor, name, architecture, bus_id, multiprocessors, runtime_version,
                    driver_version, memory_bytes, l2_bytes, last_level_cache_bytes, max_clock_mhz,
                    event_resolution_ms)

/// At least 1. Throws InputError, saying whether the driver or a device is missing.
int device_count();

/// Loads what the compiler of run-time kernels needs and cannot find by itself.
void load_kernel_compiler();

Card describe(int index);

/// Nothing where the vendor's library or driver does not tell. It only reads.
std::optional<protocol::Clocks> clocks(const Card& card);

}  // namespace opbench::device::runtime
