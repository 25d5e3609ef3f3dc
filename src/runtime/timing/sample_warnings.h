#pragma once

#include <span>
#include <vector>

#include "protocol/warning.h"
#include "text/units.h"

namespace opbench::timing {

/// What was observed around a series while it was sampled.
struct Conditions {
  Milliseconds clock_resolution{};  ///< The shortest interval that the clock tells from nothing.
  double calls_per_sample = 1;
  double preempted_share = 0;  ///< Time that the thread waited for a CPU, over the time of the series.
  int threads = 1;             ///< That a call may use.
  bool adaptive = false;       ///< Whether is_precise was to end the series, and not a given count.
};

/// Reasons to doubt `samples`, which are milliseconds in the order they were taken.
std::vector<protocol::Warning> sample_warnings(std::span<const double> samples, const Conditions& conditions);

/// "4.2%", "35%".
std::string percent(double share);

}  // namespace opbench::timing
