#include <gmock/gmock.h>

#include <fstream>

#include "os/scratch_folder.h"
#include "profilers/csv.h"
#include "profilers/tool.h"
#include "tool_named.h"

namespace opbench::profilers {
namespace {

/// A folder as a tool leaves it.
class Readers : public testing::Test {
 protected:
  void put(const std::string& name, const std::string& text) const {
    create_directories((folder.path() / name).parent_path());
    std::ofstream(folder.path() / name) << text;
  }
  void log(const std::vector<protocol::LoggedRange>& ranges) const {
    std::string lines;
    for (const auto& range : ranges) lines += to_line(range) + '\n';
    put("ranges.jsonl", lines);
  }
  /// `printed` is what any further command of the tool prints.
  RangeProfiles read(const Tool& tool, const std::string& printed = "") const {
    return tool.read({.folder = folder.path(), .run = [&](const Strings&) { return printed; }});
  }

  os::ScratchFolder folder;
};

/// The same, with what real tools wrote on real GPUs.
class RealOutputs : public Readers {
 protected:
  void SetUp() override {
    if (!exists(samples)) GTEST_SKIP() << "../shared is absent";
  }
  std::string sample(const std::string& name) const { return contents_of(samples / name); }

  std::filesystem::path samples = "../shared/profiler-samples";
};

}  // namespace

TEST(Csv, TakesWhatToolsWrite) {
  const Csv table("a,\"b\",c\r\n\"x, \"\"y\"\"\",\"say \"hi\" there\"\n\n1,\"\",3");
  EXPECT_EQ(table.header, (Csv::Row{"a", "b", "c"}));
  EXPECT_EQ(table.rows, (std::vector<Csv::Row>{{"x, \"y\"", "say \"hi\" there", ""}, {"1", "", "3"}}));
  EXPECT_EQ(table.integer(table.rows[1], "c"), 3);
  EXPECT_THROW(table.integer(table.rows[0], "a"), std::runtime_error);
  EXPECT_THROW(table.text(table.rows[0], "d"), std::runtime_error);
  EXPECT_FALSE(real_in("88,512"));
}

TEST_F(RealOutputs, Nsys) {
  put("run_nvtx_kern_sum.csv", sample("nsys_nvtx_kern_sum.csv"));
  const auto kernels = read(tool_named("nsys")).at("kiln/residual").kernels;
  ASSERT_EQ(kernels.size(), 1);
  EXPECT_EQ(kernels[0].name, "badd_bf16");
  EXPECT_EQ(kernels[0].count, 6422);
  EXPECT_DOUBLE_EQ(*kernels[0].total_us, 13565.439);
}

TEST_F(RealOutputs, Ncu) {
  const RangeProfiles profiles =
      read(tool_named("ncu"), "==WARNING== something\n" + sample("ncu_raw_pushpop.csv"));
  EXPECT_EQ(profiles.at("run_test").kernels.size(), 3);
  const Kernel kernel = profiles.at("init_data").kernels.at(0);
  EXPECT_EQ(kernel.name, "init_data_kernel(int, double *)");
  EXPECT_EQ(kernel.count, 1);
  EXPECT_DOUBLE_EQ(*kernel.total_us, 84.48);
  EXPECT_EQ(kernel.counters.at("launch__grid_size"), 16384);
  EXPECT_FALSE(kernel.counters.contains("device__attribute_architecture"));
}

TEST_F(Readers, NcuInOtherUnitsIsRefused) {
  EXPECT_THROW(read(tool_named("ncu"), "\"ID\",Push/Pop_Range,Kernel Name,gpu__time_duration.sum\n,,,us\n"),
               std::runtime_error);
}

TEST_F(Readers, NcusDetailsPageIsRefused) {
  EXPECT_THROW(read(tool_named("ncu"), "\"ID\",Push/Pop_Range,Kernel Name,Metric Name\n0,,gemm,Duration\n"),
               std::runtime_error);
}

TEST_F(Readers, ReportsAreFoundUnderEachSuffix) {
  for (const auto& [tool, file] : {std::pair("ncu", "run.ncu-repz"),
                                   {"ncu", "run.ncu-rep"},
                                   {"rocprof-sys", "7/rocpd-7.db"},
                                   {"rocprof-sys", "perfetto-trace-7.proto"},
                                   {"rocprof-sys", "perfetto-trace-7.pftrace"}}) {
    put(file, "");
    EXPECT_EQ(tool_named(tool).report({.folder = folder.path()}), folder.path() / file);
  }
}

TEST_F(RealOutputs, Rocprofv3) {
  std::string markers = sample("rocprofv3_marker_api_trace.csv");
  for (std::size_t at = 0; (at = markers.find("\"launch\"")) != std::string::npos;)
    markers.replace(at, 8, "case_a");
  put("host/7_marker_api_trace.csv", markers);
  put("host/7_kernel_trace.csv", sample("rocprofv3_kernel_trace.csv"));
  const RangeProfile profile = read(tool_named("rocprof")).at("case_a");
  EXPECT_EQ(profile.calls, 3);
  EXPECT_EQ(profile.kernels.at(0).name, "kernel(float*, unsigned long)");
  EXPECT_EQ(profile.kernels[0].count, 3);
  EXPECT_DOUBLE_EQ(*profile.kernels[0].total_us, 12.704 + 2.846 + 2.926);
}

TEST_F(RealOutputs, OlderRocprofv3GoesByTheLaunchWhereItHasOne) {
  put("run_marker_api_trace.csv", "Function,Start_Timestamp,End_Timestamp\ncase_a,10,20\n");
  put("run_hip_api_trace.csv", "Correlation_Id,Start_Timestamp\n1451,11\n1484,19\n1459,21\n");
  put("run_kernel_trace.csv", sample("rocprofv3_kernel_trace_2024.csv"));
  const auto kernels = read(tool_named("rocprof")).at("case_a").kernels;
  ASSERT_EQ(kernels.size(), 1);
  EXPECT_EQ(kernels[0].count, 2);
  EXPECT_DOUBLE_EQ(*kernels[0].total_us, 48.744 + 100.895);
}

TEST_F(RealOutputs, Rocprofv3CountsLaunchesOnceOverSeveralPasses) {
  for (const std::string pass : {"pmc_1/", "pmc_2/"}) {
    put(pass + "run_marker_api_trace.csv",
        "Function,Start_Timestamp,End_Timestamp\ncase_a,3200098838500000,3200098838700000\n");
    put(pass + "run_counter_collection.csv", sample("rocprofv3_counter_collection.csv"));
  }
  const RangeProfile profile = read(tool_named("rocprof")).at("case_a");
  EXPECT_EQ(profile.calls, 1);
  ASSERT_EQ(profile.kernels.size(), 1);
  EXPECT_THAT(profile.kernels[0].name, testing::StartsWith("subtract_kernel"));
  EXPECT_EQ(profile.kernels[0].count, 1);
  EXPECT_EQ(profile.kernels[0].counters, (Counters{{"SQ_WAVES", 16384}}));
}

TEST_F(RealOutputs, LegacyRocprof) {
  put("results.csv", sample("rocprof_legacy_results.csv"));
  log({{"case_a", {1915914098850000}, {1915914098920000}}});
  const auto kernels = read(tool_named("rocprof", "rocprof")).at("case_a").kernels;
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_THAT(kernels[0].name,
              testing::AllOf(testing::StartsWith("void laplacian_kernel"), testing::EndsWith(")")));
  EXPECT_DOUBLE_EQ(*kernels[0].total_us, 2610.567);
  EXPECT_EQ(kernels[1].name, "__amd_rocclr_fillBufferAligned");
  EXPECT_TRUE(kernels[1].counters.empty());
}

TEST_F(RealOutputs, RocprofComputesReportIsTheFolderOfItsTable) {
  EXPECT_EQ(tool_named("rocprof-compute").report({.folder = folder.path()}), "");
  put("workloads/run/MI300X_A1/pmc_perf.csv", sample("rocprof_compute_pmc_perf.csv"));
  EXPECT_EQ(tool_named("rocprof-compute").report({.folder = folder.path()}),
            folder.path() / "workloads/run/MI300X_A1");
}

TEST_F(Readers, ALogOfSeveralRunsCountsTheCallsOfOne) {
  log({{"case_a", {1}, {2}}, {"case_a", {5}, {6}}});
  const LoggedRanges ranges(folder.path() / "ranges.jsonl");
  EXPECT_EQ(ranges.totals.profiles().at("case_a").calls, 1);
  EXPECT_NE(ranges.index.range_at(5), nullptr);
  EXPECT_EQ(ranges.index.range_at(3), nullptr);
}

TEST_F(Readers, PerfCountsOnlySamplesWithinCalls) {
  log({{"case_a", {5'000'000'010, 5'000'000'030}, {5'000'000'020, 5'000'000'040}, {{"cycles", 8}}}});
  const RangeProfile profile = read(tool_named("perf"), R"(Warning: lost 0 chunks
    5.000000011:  1000 cpu-clock:u:  7f01 at::sum<void (int)> (/my (old) libs/libtorch_cpu.so)
    5.000000025:  1000 cpu-clock:u:  7f02 flush (/lib/libopbench.so)
    5.000000031:  1000 cpu-clock:u:  7f01 at::sum<void (int)> (/lib/libtorch_cpu.so)
    5.000000032:  1000 cpu-clock:u:  7f03 [unknown] (/lib/libmkl.so)
    5.000000033:     6 LLC-misses:   ffff8 clear_page ([kernel.kallsyms])
)")
                                   .at("case_a");
  EXPECT_EQ(to_line(profile.kernels),
            R"j([{"name":"at::sum<void (int)>","count":2,"total_us":2.0,"counters":{}},)j"
            R"j({"name":"[unnamed code] (libmkl.so)","count":1,"total_us":1.0,"counters":{}}])j");
  EXPECT_EQ(profile.counters, (Counters{{"cycles", 4}, {"LLC-misses (sampled)", 3}}));
}

}  // namespace opbench::profilers
