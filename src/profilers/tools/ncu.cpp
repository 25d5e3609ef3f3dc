#include <algorithm>

#include "os/output.h"
#include "profilers/csv.h"
#include "profilers/tool.h"
#include "text/strings.h"

namespace opbench::profilers {
namespace {

const std::string ncu_duration = "gpu__time_duration.sum";

/// A list of metrics replaces the default set, which holds the duration.
Strings with_duration(const Launch& launch) {
  Strings args = launch.user_args;
  if (std::string* metrics = value_of(args, {"--metrics"})) {
    if (metrics->find(ncu_duration) == std::string::npos) *metrics += "," + ncu_duration;
    return args;
  }
  return args + (launch.user_gave({"--set", "--section"}) ? Strings{"--metrics", ncu_duration}
                                                          : Strings{"--set", "basic"});
}

os::Command ncu_command(const Launch& launch) {
  // Without the slash the filter would name a start/end range, and match nothing.
  Strings argv{launch.program, "--nvtx", "--nvtx-include", "regex:case_.*/"};
  if (!launch.user_gave({"--target-processes"})) argv = argv + Strings{"--target-processes", "all"};
  // By default it empties the caches before each kernel.
  if (launch.cache == protocol::Cache::warm && !launch.user_gave({"--cache-control"}))
    argv = argv + Strings{"--cache-control", "none"};
  return {argv + with_duration(launch) + Strings{"-o", launch.folder / "run.ncu-rep"} + launch.child};
}

/// Given no suffix, newer releases compress the report. One may do so whatever the suffix.
std::filesystem::path ncu_report(const Launch& launch) {
  return first_ending(launch.folder, {".ncu-rep", ".ncu-repz"});
}

/// The cell reads: 7  "<default domain>:outer:none:..."  "<default domain>:inner:none:..."
Strings ranges_in(const std::string& cell) {
  Strings names;
  const auto pieces = text::split(cell, '"');
  for (std::size_t i = 1; i < pieces.size(); i += 2) {
    if (const auto fields = text::split(pieces[i], ':'); fields.size() > 1) names.push_back(fields[1]);
  }
  return names;
}

void add_launch(const Csv& table, const Csv::Row& row, const std::string& range, RangeTotals& totals) {
  const std::string& kernel = table.text(row, "Kernel Name");
  totals.add_launches(range, kernel, 1,
                      table.has(ncu_duration) ? real_in(table.text(row, ncu_duration)) : std::nullopt);
  for (std::size_t column = 0; column < table.header.size(); ++column) {
    const std::string& metric = table.header[column];
    const bool about_the_kernel = metric.find("__") != std::string::npos && metric != ncu_duration &&
                                  !metric.starts_with("device__") && !metric.starts_with("profiler__");
    if (const auto value = real_in(row[column]); value && about_the_kernel)
      totals.add_counter(range, kernel, metric, *value);
  }
}

RangeProfiles read_ncu(const Launch& launch) {
  const std::string output = launch.run(
      {launch.program, "-i", ncu_report(launch), "--csv", "--page", "raw", "--print-units", "base"});
  os::write_file(launch.folder / "run.csv", output);
  const Csv table(std::string_view(output).substr(std::min(output.size(), output.find("\"ID\","))));
  if (table.has("Metric Name"))
    throw std::runtime_error(
        "it printed its details page, where the raw page was asked for. Does a config.ncu-cfg set --page?");
  const auto stack = std::ranges::find_if(
      table.header, [](const auto& name) { return name.find("Push/Pop_Range") != std::string::npos; });
  if (stack == table.header.end()) return {};
  RangeTotals totals;
  for (const auto& row : table.rows) {
    const bool units = table.text(row, "ID").empty();
    if (units && table.has(ncu_duration) && !table.text(row, ncu_duration).starts_with('n'))
      throw std::runtime_error("its durations are in " + table.text(row, ncu_duration) +
                               ", not in nanoseconds");
    for (const auto& range : ranges_in(table.text(row, *stack))) add_launch(table, row, range, totals);
  }
  return totals.profiles();
}

}  // namespace

Tool ncu() {
  return {.name = "ncu",
          .title = "Nsight Compute",
          .programs = {"ncu"},
          .bin_variable = "NCU_BIN",
          .install = "It comes with the CUDA toolkit, and with conda-forge's nsight-compute",
          .reserved = {"-o", "--export", "-i", "--import", "--nvtx"},
          .iteration = 1,
          .command = ncu_command,
          .remedies =
              {{"err_nvgpuctrperm",
                "The driver keeps GPU counters for administrators. Run as root, or have the nvidia module "
                "loaded with NVreg_RestrictProfilingToAdminUsers=0; --nsys needs neither"},
               {"failed to connect to the cuda driver",
                "It needs an NVIDIA GPU and its driver. On a CPU, use --perf"}},
          .sees = Sees::kernels,
          .report = ncu_report,
          .read = read_ncu,
          .main_counters = {"sm__throughput.avg.pct", "gpu__compute_memory_throughput.avg.pct",
                            "sm__warps_active.avg.pct"}};
}

}  // namespace opbench::profilers
