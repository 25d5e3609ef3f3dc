#pragma once

#include <vector>

#include "protocol/capture.h"
#include "worker/session/session.h"

// A case's calls under libtorch's own observers.
namespace opbench::capture {

protocol::Capture::Reply write_traces(protocol::Capture request, worker::Session& session);

/// Its operators, labels and GPU kernels, as Kineto saw them.
std::vector<protocol::Event> record_events(const protocol::Calls& calls, worker::Session& session);

}  // namespace opbench::capture
