#pragma once

#include <optional>
#include <string>

#include "trace/calls/event_nodes.h"
#include "trace/link/link.h"
#include "trace/read/load.h"

namespace opbench::trace {

/// Where a command finds its traces.
struct RecordingSource {
  std::string path;         ///< A trace, or a folder or an archive that may hold one of each kind.
  std::string kineto_path;  ///< May be empty.
  LoadOptions load;
  LinkOptions link;
};

/// The calls of a run, and their times if they are known.
struct Recording {
  ExecutionTrace nodes;
  std::optional<Timeline> timeline;
  Link link;  ///< Empty with no timeline.
};

/// An execution trace linked to its Kineto trace. Throws InputError if either is missing.
Recording load_linked(const RecordingSource& source);

/// An execution trace, linked if a Kineto trace was named or lies beside it. Given `schemas`, a Kineto trace
/// with shapes will also do by itself.
Recording load_recording(const RecordingSource& source, const SchemaSource& schemas = {});

}  // namespace opbench::trace
