#include "runtime/timing/self_test.h"
#include "worker/handlers/handlers.h"
#include "worker/measure/measured_case.h"

namespace opbench::worker {

void serve_measure(Handlers& handlers) {
  handlers.on<protocol::Resolve>([](const protocol::Resolve& request, Session& session) {
    std::vector<std::string> errors;
    for (const auto& c : request.cases) {
      try {
        check_effect(c.settings, *session.device);
        ops::resolve(c);
      } catch (const InputError& error) {
        const std::string message = error.what();
        errors.push_back(message.starts_with(c.origin) ? message : c.origin + ": " + message);
      }
    }
    return errors;
  });
  handlers.on<protocol::Measure>([](const protocol::Measure& request, Session& session) {
    // What the last case left in the pools would decide where this one's tensors lie, and if they fit.
    session.device->release_memory();
    return MeasuredCase(request.subject, request.settings, session, request.spot_checks).measure();
  });
}

void serve_self_test(Handlers& handlers) {
  handlers.on<protocol::SelfTest>(
      [](const protocol::SelfTest&, Session& session) { return timing::self_test(*session.device); });
}

}  // namespace opbench::worker
