#include "worker/capture/backtrace.h"
#include "worker/capture/observers.h"
#include "worker/capture/profile.h"
#include "worker/capture/recordings.h"
#include "worker/handlers/handlers.h"

namespace opbench::worker {

void serve_capture(Handlers& handlers) {
  handlers.on<protocol::Profile>(capture::profile);
  handlers.on<protocol::Capture>(capture::write_traces);
  handlers.on<protocol::CheckKineto>([](const protocol::CheckKineto& request, Session& session) {
    return device::Kineto(*session.device, capture::counters_for(request.cupti, *session.device)).stop() !=
           nullptr;
  });
  handlers.on<protocol::Explain>([](const protocol::Explain& request, Session& session) {
    protocol::Explanation explanation{.events = capture::record_events(request.calls, session)};
    // In calls of their own, since walking a stack takes longer than a small operator.
    if (request.backtrace) explanation.stacks = capture::native_stacks(request.calls, session);
    return explanation;
  });
}

}  // namespace opbench::worker
