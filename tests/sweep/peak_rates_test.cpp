#include "results/peak_rates.h"

#include <gmock/gmock.h>

namespace opbench::results {
namespace {

using testing::HasSubstr;

/// The warning of a backward pass that does this much in one second. Empty if there is none.
std::string warning_of(protocol::PassMeasurement work, const protocol::WorkerInfo& worker,
                       const protocol::Settings& settings = {}, const spec::CaseSettings& own = {}) {
  work.measure.times[protocol::Clock::host] = {1000};
  const auto found = impossible_rates({.backward = work}, {.settings = own}, worker, {}, settings);
  return found.empty() ? "" : found[0].text();
}

TEST(PeakRates, OfACpuGrowWithItsThreadsAndDependOnTheCache) {
  const protocol::WorkerInfo cpu{.device = "cpu"};
  EXPECT_EQ(warning_of({.flops = 200e9, .bytes = 90e9, .bytes_read = 60e9}, cpu), "");
  EXPECT_THAT(warning_of({.flops = 505e9}, cpu), HasSubstr("backward impossible rate: 505 GFLOP/s"));
  EXPECT_EQ(warning_of({.flops = 505e9}, cpu, {}, {.threads = 2}), "");
  EXPECT_NE(warning_of({.flops = 200e9, .matrix_dtype = "float64"}, cpu), "");
  EXPECT_THAT(warning_of({.bytes = 209e9, .bytes_read = 209e9}, cpu), HasSubstr("209 GB/s from memory"));

  // A kilobyte in 4 ns is too fast for memory, but not for a cache.
  protocol::Measurement small{.forward = {.bytes = 1000, .bytes_read = 1000}};
  small.forward.measure.times[protocol::Clock::host] = {4e-6};
  EXPECT_EQ(impossible_rates(small, {}, cpu, {}, {}).size(), 1);
  EXPECT_EQ(impossible_rates(small, {}, cpu, {}, {.cache = protocol::Cache::warm}).size(), 0);
}

TEST(PeakRates, OfAGpuLieJustAboveItsDataSheet) {
  const protocol::WorkerInfo h100{.device = "cuda:0",
                                  .device_facts = {{"architecture", "sm_90"},
                                                   {"multiprocessors", 132},
                                                   {"max_clock_mhz", 1980},
                                                   {"last_level_cache_bytes", 50 << 20},
                                                   {"memory_bytes_per_second", 3.35e12}}};
  for (const auto& [dtype, sheet] : {std::pair{"bfloat16", 989e12}, {"float32", 495e12}}) {
    EXPECT_EQ(warning_of({.flops = sheet, .matrix_dtype = dtype}, h100), "");
    EXPECT_THAT(warning_of({.flops = 1.5 * sheet, .matrix_dtype = dtype}, h100), HasSubstr("this GPU"));
  }
  EXPECT_EQ(warning_of({.flops = 1979e12, .matrix_dtype = "float8_e4m3fn"}, h100), "");
  EXPECT_EQ(warning_of({.bytes = 3.35e12, .bytes_read = 3.35e12}, h100), "");
  EXPECT_NE(warning_of({.bytes = 5e12, .bytes_read = 5e12}, h100), "");
  EXPECT_EQ(warning_of({.flops = 1e20}, {.device = "cuda:0"}), "");
}

}  // namespace
}  // namespace opbench::results
