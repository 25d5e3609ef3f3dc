#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "report/tables/table.h"
#include "spec/case/recorded_step.h"
#include "trace/calls/recording.h"

// Accounts for a recorded step's time: the part that cases or a replay stand for, and the rest by cause.
//
// If the trace has GPU work, the step's time is the sum of the work that it launched, and each piece goes to
// the nearest call round its launch. Otherwise it is the time from the step's start to its end, and each
// instant goes to the first of these that holds it, on any thread: a call that is covered, one that is not,
// a collective, an operator that was opened, the autograd engine. What is left is Python.
namespace opbench::trace {

struct CallFate {
  Index node = none;
  std::string cause;  ///< Why its time is not covered. Empty if it is.
};

/// The cause for a call that cannot run.
std::string cause_of_skip(const ExecutionTrace& trace, Index node);

/// Nothing if the recording has no times for the step.
std::optional<spec::RecordedStep> account_for(const Recording& recording, const Step& step,
                                              const std::vector<CallFate>& calls);

/// What a node cost in the recorded run, by the same clock. 0 if that is not known.
std::vector<Nanoseconds> node_costs(const Recording& recording);

/// For people, after another table. `covered_by` names the covered part.
void write_coverage(std::ostream& out, const spec::RecordedStep& step, const std::string& covered_by,
                    report::Format format);

}  // namespace opbench::trace
