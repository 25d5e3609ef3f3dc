#include <algorithm>
#include <set>

#include "profilers/csv.h"
#include "profilers/tool.h"

namespace opbench::profilers {
namespace {

os::Command rocprofv3_command(const Launch& launch) {
  // The user's come first, so that an option of ours ends a list such as --pmc's.
  return {Strings{launch.program} + launch.user_args +
          Strings{"--kernel-trace", "--marker-trace", "--hip-runtime-trace", "--output-format", "csv", "-d",
                  launch.folder, "-o", "run", "--"} +
          launch.child};
}

/// The files of one process. Counters that do not fit one run of the worker give a set for each run.
class RocprofRun {
 public:
  explicit RocprofRun(std::string prefix) : prefix_(std::move(prefix)), markers_(table("marker_api_trace")) {
    for (const auto& row : markers_.rows) {
      const std::string& name = markers_.text(row, "Function");
      if (name.starts_with("case_"))
        ranges_.add(name, markers_.integer(row, "Start_Timestamp"), markers_.integer(row, "End_Timestamp"));
    }
    const Csv calls = table("hip_api_trace");
    for (const auto& row : calls.rows)
      launched_[calls.integer(row, "Correlation_Id")] = calls.integer(row, "Start_Timestamp");
  }

  void add_launches(RangeTotals& totals) const {
    for (const auto& row : markers_.rows)
      totals.add_calls(markers_.text(row, "Function"), 1, duration(markers_, row));
    Csv kernels = table("kernel_trace");
    if (kernels.rows.empty()) kernels = table("counter_collection");
    std::set<std::int64_t> seen;
    for (const auto& row : kernels.rows) {
      const std::string* range = range_of(kernels, row);
      if (range != nullptr && seen.insert(kernels.integer(row, "Dispatch_Id")).second)
        totals.add_launches(*range, kernels.text(row, "Kernel_Name"), 1, duration(kernels, row));
    }
  }

  void add_counters(RangeTotals& totals) const {
    const Csv counters = table("counter_collection");
    for (const auto& row : counters.rows) {
      const std::string* range = range_of(counters, row);
      const auto value = real_in(counters.text(row, "Counter_Value"));
      if (range != nullptr && value)
        totals.add_counter(*range, counters.text(row, "Kernel_Name"), counters.text(row, "Counter_Name"),
                           *value);
    }
  }

 private:
  Csv table(const std::string& kind) const { return Csv::read(prefix_ + kind + ".csv"); }

  static std::optional<double> duration(const Csv& table, const Csv::Row& row) {
    if (!table.has("Start_Timestamp")) return std::nullopt;
    return table.integer(row, "End_Timestamp") - table.integer(row, "Start_Timestamp");
  }

  /// By the host's call where it was traced. The kernel's own start will do, as a sync bounds each range.
  const std::string* range_of(const Csv& table, const Csv::Row& row) const {
    const auto call = launched_.find(table.integer(row, "Correlation_Id"));
    if (call != launched_.end()) return ranges_.range_at(call->second);
    return table.has("Start_Timestamp") ? ranges_.range_at(table.integer(row, "Start_Timestamp")) : nullptr;
  }

  std::string prefix_;
  Csv markers_;
  RangeIndex ranges_;
  std::map<std::int64_t, std::int64_t> launched_;
};

RangeProfiles read_rocprofv3(const Launch& launch) {
  constexpr std::string_view ending = "marker_api_trace.csv";
  RangeTotals totals;
  bool first = true;
  for (const std::string file : files_ending(launch.folder, ending)) {
    const RocprofRun run(file.substr(0, file.size() - ending.size()));
    if (std::exchange(first, false)) run.add_launches(totals);
    run.add_counters(totals);
  }
  return totals.profiles();
}

std::string without_descriptor_suffix(std::string name) {
  for (const std::string_view suffix : {" [clone .kd]", ".kd"}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  return name;
}

RangeProfiles read_legacy(const Launch& launch) {
  LoggedRanges log(launch.range_log());
  const Csv csv = Csv::read(launch.folder / "results.csv");
  // Counters stand between the kernel's object and its times.
  const std::size_t last_fact = std::ranges::find(csv.header, "obj") - csv.header.begin();
  for (const auto& row : csv.rows) {
    const std::string* range = log.index.range_at(csv.integer(row, "DispatchNs"));
    if (range == nullptr) continue;
    const std::string kernel = without_descriptor_suffix(csv.text(row, "KernelName"));
    log.totals.add_launches(*range, kernel, 1, csv.integer(row, "EndNs") - csv.integer(row, "BeginNs"));
    for (std::size_t column = last_fact + 1; column < csv.header.size(); ++column) {
      const auto value = real_in(row[column]);
      if (value && !csv.header[column].ends_with("Ns"))
        log.totals.add_counter(*range, kernel, csv.header[column], *value);
    }
  }
  return log.totals.profiles();
}

/// The same flag drives the tool that rocprofv3 replaced.
void adapt_to_legacy(Tool& tool, const std::filesystem::path& program) {
  if (program.stem() != "rocprof" && program.stem() != "rocprofv1") return;
  tool.probe = "-h";
  tool.probe_fails = true;
  tool.reserved = {"-o"};
  tool.reparses_command = true;
  // Its table has no ranges, and its times are the ROCm runtime's, which reads the boot clock.
  tool.log = [](const Launch& launch) {
    return protocol::RangeLog{.file = launch.range_log(), .boot_clock = true};
  };
  tool.report = [](const Launch& launch) { return launch.folder / "results.csv"; };
  tool.command = [](const Launch& launch) {
    return os::Command{Strings{launch.program} + launch.user_args +
                       Strings{"--stats", "-o", launch.folder / "results.csv"} + launch.child};
  };
  tool.read = read_legacy;
}

}  // namespace

Tool rocprof() {
  return {.name = "rocprof",
          .title = "rocprofv3, or else the legacy rocprof",
          .programs = {"rocprofv3", "rocprof"},
          .install = "It comes with ROCm, and rocprofv3 from ROCm 6.2 on",
          .adapt_to = adapt_to_legacy,
          .probe = "--help",
          .reserved = {"-o", "--output-file", "-d", "--output-directory", "-f", "--output-format", "--"},
          .command = rocprofv3_command,
          .report =
              [](const Launch& launch) {
                return files_ending(launch.folder, ".csv").empty() ? "" : launch.folder;
              },
          .read = read_rocprofv3};
}

}  // namespace opbench::profilers
