#pragma once

#include <iosfwd>
#include <vector>

#include "protocol/replay.h"
#include "report/tables/table.h"
#include "results/records.h"

namespace opbench::trace {

/// Adds up `calls` by operator, and their skips by reason. `weighed`: they come with their memory.
results::ReplayedCalls sum_by_operator(const protocol::ReplayPlan& plan,
                                       const std::vector<protocol::ReplayedCall>& calls, bool weighed);

/// Prints the time of an iteration over all `repeats`, and then the findings, unless no row has any. People
/// see the `top` costliest operators, and JSON has them all.
void write_replay_report(std::ostream& out, const std::vector<results::Row>& repeats, std::size_t top,
                         report::Format format);

}  // namespace opbench::trace
