#pragma once

#include <iosfwd>
#include <vector>

#include "protocol/replay.h"
#include "report/table.h"

namespace opbench::trace {

/// What a replay's row holds under "replay": the counts, `skips` by reason, `operators` by cost and, if
/// `calls` were weighed, the `memory` of each call.
Json replay_findings(const protocol::ReplayPlan& plan, const std::vector<protocol::ReplayedCall>& calls,
                     bool weighed);

/// Prints those findings after the time of an iteration, given as samples in milliseconds. People see the
/// `top` costliest operators, and JSON has them all.
void write_replay_report(std::ostream& out, const Json& findings, const std::vector<double>& samples,
                         std::size_t top, report::Format format);

}  // namespace opbench::trace
