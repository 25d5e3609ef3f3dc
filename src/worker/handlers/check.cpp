#include "protocol/evaluation.h"
#include "worker/check/evaluate.h"
#include "worker/handlers/handlers.h"

namespace opbench::worker {

void serve_check(Handlers& handlers) {
  handlers.on<protocol::Evaluate>([](const protocol::Evaluate& request, Session& session) {
    ops::BuildOptions options = session.build_options(request.settings);
    options.reference = request.reference.has_value();
    const c10::Device device = options.reference ? c10::Device(c10::kCPU) : options.device;
    auto evaluation = check::evaluate(session.make_workload(request.subject, options), device, request);
    evaluation.tf32 = request.subject.settings.tf32.value_or(session.setup.tf32) && !options.reference;
    session.device->release_memory();
    return evaluation;
  });
}

}  // namespace opbench::worker
