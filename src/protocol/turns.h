#pragma once

#include <cstdint>

#include "protocol/requests.h"

// For `opbench ab`: a worker holds passes of cases in numbered slots, and samples them in short turns. For
// each slot the requests come as Stage, any number of Turns, Collect.
namespace opbench::protocol {

struct Staged {
  bool has_pass = true;        ///< False for a backward pass with nothing to differentiate.
  double sample_cost = 0;      ///< The milliseconds that taking one sample takes, flushing included.
  Clock metric = Clock::host;  ///< What its turns go by.
  double loading = 0;          ///< The milliseconds that a GPU took for the first calls.
  bool starts_cold = false;    ///< Whether it takes a call to refill the TLB at the start of a turn.
};
OPBENCH_JSON_FIELDS(Staged, has_pass, sample_cost, metric, loading, starts_cold)

/// Builds a case at new addresses, in place of what the slot held, and warms it up.
struct Stage {
  static constexpr auto kind = "stage";
  using Reply = Staged;
  spec::Case subject;
  Settings settings;
  Pass pass = Pass::forward;
  std::uint64_t layout = 0;  ///< Seeds where in memory its tensors fall.
  std::size_t slot = 0;
  std::optional<SpotChecks> spot_checks;
  std::string shared_values;  ///< The /proc path of the file in which all workers keep generated inputs.
};
OPBENCH_JSON_FIELDS(Stage, subject, settings, pass, layout, slot, spot_checks, shared_values)

/// The name under which that file is made in memory.
constexpr auto shared_values_name = "opbench-values";

/// Samples a staged case. The samples stay in the worker, so that a turn costs little.
struct Turn {
  static constexpr auto kind = "turn";
  using Reply = bool;
  std::size_t discarded = 0;  ///< Samples that only refill the caches that the other side emptied.
  std::size_t samples = 1;
  std::size_t slot = 0;
};
OPBENCH_JSON_FIELDS(Turn, discarded, samples, slot)

/// Empties a slot. The reply is what Measure's would be, with the samples of all turns in order. If a call
/// began to wait for the device during the turns, its metric is the host's, and it has too few samples.
struct Collect {
  static constexpr auto kind = "collect";
  using Reply = Measurement;
  std::size_t slot = 0;
};
OPBENCH_JSON_FIELDS(Collect, slot)

}  // namespace opbench::protocol
