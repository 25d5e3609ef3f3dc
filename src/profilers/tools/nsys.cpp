#include "profilers/csv.h"
#include "profilers/tool.h"

namespace opbench::profilers {
namespace {

/// Kernels are given to calls by their NVTX ranges, so a user's list of APIs cannot do without either.
Strings with_needed_apis(Strings args) {
  std::string* apis = value_of(args, {"-t", "--trace"});
  if (apis == nullptr) return Strings{"--trace=cuda,nvtx"} + args;
  for (const std::string needed : {"cuda", "nvtx"}) {
    if (apis->find(needed) == std::string::npos) *apis += "," + needed;
  }
  return args;
}

os::Command nsys_command(const Launch& launch) {
  Strings argv{launch.program, "profile"};
  if (!launch.user_gave({"-s", "--sample"})) argv.emplace_back("--sample=none");
  if (!launch.user_gave({"--cpuctxsw", "-s", "--sample"})) argv.emplace_back("--cpuctxsw=none");
  return {argv + with_needed_apis(launch.user_args) + Strings{"-o", launch.folder / "run"} + launch.child};
}

/// A name is "DOMAIN:NAME", and the default domain has no name.
std::string without_domain(const std::string& range) { return range.substr(range.starts_with(':') ? 1 : 0); }

RangeProfiles read_nsys(const Launch& launch) {
  launch.run({launch.program, "stats", "--force-export=true", "--force-overwrite=true", "-r",
              "nvtx_sum,nvtx_kern_sum,cuda_gpu_kern_sum", "-f", "csv", "-o", launch.folder / "run",
              launch.folder / "run.nsys-rep"});
  RangeTotals totals;
  const Csv ranges = Csv::read(launch.folder / "run_nvtx_sum.csv");
  for (const auto& row : ranges.rows) {
    totals.add_calls(without_domain(ranges.text(row, "Range")), ranges.integer(row, "Instances"),
                     real_in(ranges.text(row, "Total Time (ns)")));
  }
  const Csv kernels = Csv::read(launch.folder / "run_nvtx_kern_sum.csv");
  for (const auto& row : kernels.rows) {
    totals.add_launches(without_domain(kernels.text(row, "NVTX Range")), kernels.text(row, "Kernel Name"),
                        kernels.integer(row, "Kern Inst"), real_in(kernels.text(row, "Total Time (ns)")));
  }
  return totals.profiles();
}

/// Nsight Compute carries an nsys of its own.
std::optional<std::filesystem::path> nsys_beside_ncu() {
  const auto ncu = find_installed("ncu");
  if (!ncu) return std::nullopt;
  std::vector<std::filesystem::path> roots{std::filesystem::canonical(*ncu).parent_path()};
  std::error_code unreadable;
  for (const auto& entry :
       std::filesystem::directory_iterator(ncu->parent_path().parent_path(), unreadable)) {
    if (entry.path().filename().string().starts_with("nsight-compute")) roots.push_back(entry.path());
  }
  for (const auto& root : roots) {
    for (const auto& host : std::filesystem::directory_iterator(root / "host", unreadable)) {
      if (auto found = os::find_program(host.path() / "nsys")) return found;
    }
  }
  return std::nullopt;
}

}  // namespace

Tool nsys() {
  return {.name = "nsys",
          .title = "Nsight Systems",
          .programs = {"nsys"},
          .bin_variable = "NSYS_BIN",
          .find_elsewhere = nsys_beside_ncu,
          .install = "It comes with the CUDA toolkit, and with conda-forge's nsight-compute",
          .reserved = {"-o", "--output"},
          .command = nsys_command,
          .sees = Sees::any_ranges,
          .report = [](const Launch& launch) { return launch.folder / "run.nsys-rep"; },
          .read = read_nsys};
}

}  // namespace opbench::profilers
