#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/read/execution_trace.h"
#include "trace/read/timeline.h"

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

/// Finds each node's event. Throws InputError where the traces come from unrelated runs.
Link link(const ExecutionTrace& trace, const Timeline& timeline, const LinkOptions& options);

/// Writes the trace as Chakra's linker does: with times, and with the GPU's work as child nodes.
/// It must have been loaded with `keep_json`.
void write_linked(std::ostream& out, const ExecutionTrace& trace, const Timeline& timeline, const Link& link);

}  // namespace opbench::trace
