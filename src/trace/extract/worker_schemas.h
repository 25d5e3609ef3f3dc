#pragma once

#include "client/worker.h"
#include "trace/calls/event_nodes.h"

namespace opbench::trace {

/// Starts the worker only if the schemas are asked for.
SchemaSource schemas_of_worker(client::WorkerOptions options);

}  // namespace opbench::trace
