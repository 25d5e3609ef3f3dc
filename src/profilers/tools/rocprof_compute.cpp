#include "profilers/csv.h"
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
  return first_ending(launch.folder, {"pmc_perf.csv", "sysinfo.csv", ".csv"}).parent_path();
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
          .batch_size = 1,    // It cannot tell ranges apart.
          .worker_runs = 20,  // One for each set of counters that fit together: 13 in its manual's example.
          .reparses_command = true,
          .command = compute_command,
          .report = compute_report,
          .reading_advice =
              "its reports also hold the kernels that make inputs, warm up and flush. List the dispatches "
              "with `analyze -p REPORT --list-stats`, and keep the last call's with `analyze -p REPORT "
              "--dispatch ID...`"};
}

}  // namespace opbench::profilers
