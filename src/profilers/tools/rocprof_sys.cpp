#include "profilers/csv.h"
#include "profilers/tool.h"

namespace opbench::profilers {
namespace {

os::Command sys_command(const Launch& launch) {
  const bool old = std::filesystem::path(launch.program).filename().string().starts_with("omnitrace");
  const std::string prefix = old ? "OMNITRACE_" : "ROCPROFSYS_";
  Strings environment{prefix + "OUTPUT_PATH=" + launch.folder.string(), prefix + "TIME_OUTPUT=OFF"};
  if (old) environment.emplace_back("OMNITRACE_USE_ROCTX=ON");
  // Its --flat-profile and --output-format are errors beside these, so any options of the user's replace
  // them.
  const Strings options = launch.user_args.empty() ? Strings{"--trace", "--profile"} : launch.user_args;
  return {.argv = Strings{launch.program} + options + Strings{"--"} + launch.child,
          .environment = environment};
}

/// A Perfetto trace under its newer or its older suffix, or else a rocpd database.
std::filesystem::path sys_report(const Launch& launch) {
  return first_ending(launch.folder, {".pftrace", ".proto", ".db"});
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
          .report = sys_report,
          .reading_advice =
              "each measured call is a range named case_KEY_PASS. Before ROCm 6.4 the ranges may be missing"};
}

}  // namespace opbench::profilers
