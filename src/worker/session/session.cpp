#include "worker/session/session.h"

namespace opbench::worker {

Workload Session::make_workload(const spec::Case& subject, const ops::BuildOptions& options) {
  // A float64 reference stands for the exact result, which no choice of kernel may bend.
  const spec::CaseSettings settings =
      options.reference ? spec::CaseSettings{.threads = subject.settings.threads} : subject.settings;
  check_effect(settings, *device);
  // Inputs that were made under flushing would lose the denormals that it is meant for.
  spec::CaseSettings while_building = settings;
  while_building.flush_denormal.reset();
  switches.adopt(while_building);
  Workload workload = ops::make_workload(subject, options);
  switches.adopt(settings);
  return workload;
}

}  // namespace opbench::worker
