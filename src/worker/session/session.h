#pragma once

#include <memory>

#include "ops/workloads.h"
#include "runtime/device/device.h"
#include "worker/session/switches.h"

namespace opbench::worker {

/// What a worker holds between requests. Hello fills it.
struct Session {
  protocol::WorkerSetup setup;
  std::unique_ptr<device::Device> device;
  Switches switches;
  std::string loaded_case;  ///< The key of the last case that Python got ready.
  std::string staged_case;  ///< The key of the last case that was staged for turns.

  /// Builds a case, and leaves the process under its settings.
  Workload make_workload(const spec::Case& subject, const ops::BuildOptions& options);

  ops::BuildOptions build_options(const protocol::Settings& settings) const {
    return {.device = device->torch_device(),
            .seed = settings.seed,
            .no_grad = settings.no_grad,
            .draw = settings.draw.value_or(0),
            .distribution = settings.distribution,
            .backward = settings.backward,
            .retain_graph = settings.exec_mode != protocol::Mode::discrete || settings.cuda_graph};
  }
};

}  // namespace opbench::worker
