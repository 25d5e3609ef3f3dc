#include "ops/autocast.h"
#include "protocol/evaluation.h"
#include "runtime/inputs/dtype.h"
#include "worker/check/evaluate.h"
#include "worker/handlers/handlers.h"

namespace opbench::worker {

void serve_check(Handlers& handlers) {
  handlers.on<protocol::Evaluate>([](const protocol::Evaluate& request, Session& session) {
    ops::BuildOptions options = session.build_options(request.settings);
    options.reference = request.reference && request.reference->in_float64;
    auto evaluation =
        check::evaluate(session.make_workload(request.subject, options), *session.device, request);
    if (!options.reference) {
      evaluation.tf32 = request.subject.settings.tf32.value_or(session.setup.tf32);
      const auto cast = ops::autocast_dtype(request.subject, options);
      if (cast && evaluation.precision != "bfloat16") evaluation.precision = inputs::name_of(*cast);
      evaluation.distributions = ops::distributions_for(request.subject);
    }
    session.device->release_memory();
    return evaluation;
  });
}

}  // namespace opbench::worker
