#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <dlfcn.h>
#include <torch/version.h>

#include "ops/catalog/catalog.h"
#include "os/affinity.h"
#include "os/host.h"
#include "protocol/version.h"
#include "worker/handlers/handlers.h"
#include "worker/session/libtorch_folder.h"
#include "worker/session/mapped_constants.h"
#include "worker/session/retained_memory.h"

namespace opbench::worker {
namespace {

/// libtorch keeps no C++ ABI between releases, so a worker on another one could compute nonsense.
void check_libtorch_release() {
  const auto abi_version =
      reinterpret_cast<std::uint64_t (*)()>(dlsym(RTLD_DEFAULT, "aoti_torch_abi_version"));
  if (!abi_version) return;
  const auto part = [version = abi_version()](int shift) { return version >> shift & 0xff; };
  if (part(56) == TORCH_VERSION_MAJOR && part(48) == TORCH_VERSION_MINOR && part(40) == TORCH_VERSION_PATCH)
    return;
  throw InputError(text::concat("this worker was built for PyTorch ", TORCH_VERSION,
                                ", which has since become ", part(56), '.', part(48), '.', part(40), ". ",
                                how_to_rebuild));
}

void pin_to(const std::vector<int>& cpus) {
  if (cpus.empty()) return;
  const auto allowed = os::allowed_cpus();
  if (os::pin_this_thread(cpus)) return;
  throw InputError(text::concat("--pin ", text::join(cpus, ","),
                                " names a CPU that this process cannot have. It may use ",
                                text::join(allowed, ",")));
}

void apply(const protocol::WorkerSetup& setup) {
  // Before any thread starts, since a thread takes its maker's CPUs.
  pin_to(setup.pin);
  if (setup.malloc == protocol::Malloc::retain) retain_freed_memory();
  at::set_num_threads(setup.threads);
  auto& context = at::globalContext();
  context.setAllowTF32CuBLAS(setup.tf32);
  context.setAllowTF32CuDNN(setup.tf32);
  context.setBenchmarkCuDNN(setup.autotune);
  for (const auto& library : setup.libraries) ops::load_library(library);
  map_constants(setup.libraries);
}

}  // namespace

void serve_hello(Handlers& handlers) {
  handlers.on<protocol::Hello>([](const protocol::Hello& hello, Session& session) {
    check_libtorch_release();
    apply(hello.setup);
    session.setup = hello.setup;
    session.device = device::open(hello.setup);
    return protocol::WorkerInfo{.protocol = protocol::version,
                                .opbench_commit = commit,
                                .libtorch_version = TORCH_VERSION,
                                .libtorch_build = at::show_config(),
                                .libtorch_path = libtorch_folder().string(),
                                .device = session.device->torch_device().str(),
                                .device_name = session.device->name(),
                                .device_count = session.device->asynchronous() ? device::usable_gpus() : 0,
                                .device_facts = session.device->facts()};
  });
}

}  // namespace opbench::worker
