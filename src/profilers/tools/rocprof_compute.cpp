#include "profilers/kernels/csv.h"
#include "profilers/tool.h"

namespace opbench::profilers {
namespace {

/// Its option for the output folder has changed twice, while the working directory has always served.
os::Command compute_command(const Launch& launch) {
  const Strings roofline = launch.user_gave({"--roof-only", "--no-roof"}) ? Strings() : Strings{"--no-roof"};
  return {.argv = Strings{launch.program, "profile", "-n", "run"} + roofline + launch.user_args +
                  Strings{"--"} + launch.child,
          .directory = launch.folder};
}

/// workloads/run/GPU_MODEL, which `analyze -p` takes.
std::filesystem::path compute_report(const Launch& launch) {
  for (const std::string_view ending : {"pmc_perf.csv", "sysinfo.csv", ".csv"}) {
    if (const auto files = files_ending(launch.folder, ending); !files.empty())
      return files.front().parent_path();
  }
  return {};
}

}  // namespace

/// Nothing is read back. Its table merges several runs of the worker, so no time in it places a kernel in a
/// call.
Tool rocprof_compute() {
  return {.name = "rocprof-compute",
          .title = "ROCm Compute Profiler, once Omniperf",
          .programs = {"rocprof-compute", "omniperf"},
          .install = "It is ROCm's package rocprofiler-compute, and omniperf before ROCm 6.3",
          .reserved = {"-n", "--name", "-p", "--path", "--output-directory", "--"},
          .iteration = 1,
          .batch_size = 1,  // It cannot tell ranges apart.
          .reparses_command = true,
          .command = compute_command,
          .report = compute_report};
}

}  // namespace opbench::profilers
