#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "text/names.h"

namespace opbench::protocol {

enum class Pass { forward, backward };
OPBENCH_ENUM_NAMES(Pass, "forward", "backward")
inline constexpr Pass all_passes[] = {Pass::forward, Pass::backward};

enum class Mode { discrete, continuous, continuous_events };
OPBENCH_ENUM_NAMES(Mode, "discrete", "continuous", "continuous_events")

enum class Cache { cold, warm };
OPBENCH_ENUM_NAMES(Cache, "cold", "warm")

/// What a sample is read from: the host's clock, a pair of the device's events, or the profiler's records of
/// kernels. `automatic` is only a choice: the device's events where they can time the call, else the host.
enum class Clock { automatic, host, device, kernel };
OPBENCH_ENUM_NAMES(Clock, "auto", "host", "device", "kernel")
inline constexpr Clock all_clocks[] = {Clock::host, Clock::device, Clock::kernel};

/// How a GPU's cache is evicted: by reading a large buffer, or by writing it, which leaves the cache dirty.
enum class Flush { read, write };
OPBENCH_ENUM_NAMES(Flush, "read", "write")

/// Whether malloc keeps freed memory, so that outputs cost no page faults, or behaves as in any program.
enum class Malloc { retain, system };
OPBENCH_ENUM_NAMES(Malloc, "retain", "system")

/// What a floating tensor holds where its config gives no fill. `unit` is PARAM's [0, 1), `symmetric` is
/// [-1, 1), and the wide ones have magnitudes from 0.001 to 100.
enum class Distribution { unit, symmetric, normal, wide, wide_positive };
OPBENCH_ENUM_NAMES(Distribution, "unit", "signed", "normal", "wide", "wide_positive")

/// What holds for a worker's whole life.
struct WorkerSetup {
  std::string device = "cpu";
  int threads = 1;
  std::vector<int> pin;                ///< The CPUs that it may run on. Empty: any.
  std::vector<std::string> libraries;  ///< Loaded before the first case.
  bool tf32 = false;
  bool autotune = false;
  Malloc malloc = Malloc::retain;
  std::optional<std::int64_t> flush_bytes;  ///< The size of a GPU's flush buffer.
  Flush flush = Flush::read;
};
OPBENCH_JSON_FIELDS(WorkerSetup, device, threads, pin, libraries, tf32, autotune, malloc, flush_bytes, flush)

/// How a case is built and sampled.
struct Settings {
  Mode exec_mode = Mode::discrete;
  Cache cache = Cache::cold;  ///< Only discrete mode flushes; see cache_state.
  bool backward = false;
  std::optional<std::int64_t> warmup, iteration;  ///< Sample counts. Absent: by the stopping rules.
  double max_time = 1;                            ///< Seconds that the stopping rules may spend on a case.
  Clock metric = Clock::automatic;                ///< What stopping rules, summaries and verdicts go by.
  bool cuda_graph = false;
  std::optional<std::int64_t> rotate;  ///< Input sets to take in turn. 0: enough to overflow the cache.
  std::uint64_t seed = 0;
  bool no_grad = false;
  /// True, since records that lack it are from when every call got the same values. Commands make it false.
  bool same_values = true;
  std::optional<std::uint64_t> draw;  ///< Gives every call the values of this number.
  Distribution distribution = Distribution::unit;

  /// Whether successive calls get different values.
  bool new_values() const { return !same_values && !draw && (exec_mode == Mode::discrete || rotate); }

  /// The state that a call finds its data in.
  Cache cache_state() const {
    return rotate || (exec_mode == Mode::discrete && cache == Cache::cold) ? Cache::cold : Cache::warm;
  }
};
OPBENCH_JSON_FIELDS(Settings, exec_mode, cache, backward, warmup, iteration, max_time, metric, cuda_graph,
                    rotate, seed, no_grad, same_values, draw, distribution)

}  // namespace opbench::protocol
