#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/tables/table.h"
#include "trace/read/execution_trace.h"
#include "trace/read/timeline.h"

// An execution trace has each call's arguments and no times. A Kineto trace has the times. Linking finds, for
// each node of the first, the event of the second that records the same call. There are two methods.
//
// By id. Since April 2024 an event carries the "Record function id" of its call, which the node has as
// `rf_id`. A node and an event are linked if their ids and their names are equal.
//
// By sequence, where the events have no such id. ("External id" looks like one, but is handed out in blocks
// for each thread, and soon drifts away.) Both files list a thread's calls in the order in which they
// started, so a thread's node names must occur as a run among the event names of some thread. Three searches
// are tried in turn: for all the names; for the operators alone, since a label that was open when one
// recording began is in the other file only; and with a few events in between, since an operator that threw
// has no node. The Kineto trace often holds more steps than the other, and then the run fits at several
// places. The thread that began first chooses one, and each later thread takes its first fit after the calls
// that preceded it, so that the forward and the backward thread come from one step.
//
// GPU work is not matched at all. It belongs to the call round its launch, and so to that call's node.
//
// Ids and names of unrelated runs collide too, so a link is refused if the process ids differ, or if many ids
// lead to an event of another name.
namespace opbench::trace {

struct LinkOptions {
  /// Which fit to take, from 1, where the names fit at several places. By default, the likeliest.
  std::optional<std::int64_t> occurrence;
  bool force = false;  ///< Link even what looks like two unrelated runs.
};

struct Link {
  std::vector<Index> span_of;  ///< By node.
  std::vector<Index> node_of;  ///< By span.
  bool by_ids = false;         ///< By record function ids, and not by each thread's sequence of names.
  std::int64_t ops = 0, matched = 0;
  std::int64_t gpu_events = 0;
  std::map<Index, Index> gpu_owners;  ///< From GPU work to the node that launched it.
  std::int64_t occurrence = 1, occurrences = 1;
  std::vector<std::string> warnings;

  /// The innermost node round a launch, or round the launch of some GPU work.
  Index owner_of(const Timeline& timeline, const Span& span) const;
};

/// Throws InputError where the traces come from unrelated runs.
Link link(const ExecutionTrace& trace, const Timeline& timeline, const LinkOptions& options);

/// One row that says how well the traces matched.
report::Table link_table(const Link& link);

/// Writes the trace as Chakra's linker does: with times, and with the GPU's work as child nodes.
/// Nodes are put in the layout that Chakra's converter reads. It must have been loaded with `keep_json`.
void write_linked(std::ostream& out, const ExecutionTrace& trace, const Timeline& timeline, const Link& link);

}  // namespace opbench::trace
