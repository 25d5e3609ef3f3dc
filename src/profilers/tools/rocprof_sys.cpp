#include "profilers/kernels/csv.h"
#include "profilers/tool.h"

namespace opbench::profilers {
namespace {

os::Command sys_command(const Launch& launch) {
  const bool old = std::filesystem::path(launch.program).filename().string().starts_with("omnitrace");
  const std::string prefix = old ? "OMNITRACE_" : "ROCPROFSYS_";
  Strings environment{prefix + "OUTPUT_PATH=" + launch.folder.string(), prefix + "TIME_OUTPUT=OFF"};
  if (old) environment.emplace_back("OMNITRACE_USE_ROCTX=ON");
  return {.argv = Strings{launch.program, "--trace", "--profile"} + launch.user_args + Strings{"--"} +
                  launch.child,
          .environment = environment};
}

std::filesystem::path sys_report(const Launch& launch) {
  const auto traces = files_ending(launch.folder, ".proto");
  return traces.empty() ? "" : traces.front();
}

}  // namespace

Tool rocprof_sys() {
  return {.name = "rocprof-sys",
          .title = "ROCm Systems Profiler, once Omnitrace",
          .programs = {"rocprof-sys-run", "omnitrace-run"},
          .install = "It is ROCm's package rocprofiler-systems, and omnitrace before ROCm 6.3",
          .probe = "--help",
          .reserved = {"-o", "--output", "--"},
          .command = sys_command,
          .sees = Sees::any_ranges,
          .report = sys_report};
}

}  // namespace opbench::profilers
