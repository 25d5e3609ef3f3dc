#pragma once

#include "compare/comparison.h"
#include "compare/lineup.h"
#include "protocol/measurement.h"
#include "protocol/requests.h"

namespace opbench::compare {

/// A baseline's FLOPs and bytes, which give its variants their rates too.
struct CountedWork {
  protocol::Measurement measurement;
  protocol::Settings settings;  ///< Those of the comparison.
  PerSide<protocol::WorkerInfo> workers;
  PerSide<protocol::WorkerSetup> setups;

  /// Warns of each side whose time is too short for its device to have done that work.
  void warn_of_impossible_rates(const PerSide<spec::Case>& cases, Comparison& row) const;
};

}  // namespace opbench::compare
