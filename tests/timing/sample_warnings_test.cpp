#include "runtime/timing/sample_warnings.h"

#include <gmock/gmock.h>

#include "tests/stats/series.h"
#include "tests/timing/measuring.h"

namespace opbench::timing {
namespace {

using testing::ElementsAre, testing::IsEmpty, test::Warns, stats::series, stats::frequency;

TEST(Warnings, SteadySeriesHaveNone) {
  std::mt19937_64 random(1);
  EXPECT_LE(frequency(300, [&] { return !sample_warnings(series(random, 100, 0.05), {}).empty(); }), 0.01);
  EXPECT_THAT(sample_warnings({}, {.adaptive = true}), IsEmpty());
}

TEST(Warnings, Drift) {
  std::vector samples(30, 1.0);
  samples.resize(60, 1.2);
  EXPECT_THAT(sample_warnings(samples, {}),
              ElementsAre(Warns("drift: the last third of the samples is 20% slower")));
  std::ranges::reverse(samples);
  EXPECT_THAT(
      sample_warnings(samples, {}),
      ElementsAre(Warns("drift: the last third of the samples is 17% faster than the first; warm up")));
}

TEST(Warnings, Outliers) {
  std::vector samples(100, 1.0);
  for (std::size_t i = 0; i < samples.size(); i += 10) samples[i] = 3;
  EXPECT_THAT(sample_warnings(samples, {}),
              ElementsAre(Warns("outliers: 10% of the samples took over 1.50 ms")));
}

TEST(Warnings, NoneForNoiseThatWouldChangeNoDecision) {
  EXPECT_THAT(sample_warnings(std::vector{1., 1.09, .91, 1., 1.09, .91, 1.}, {.adaptive = true}), IsEmpty());
  std::vector drifting(30, 1.0);
  drifting.resize(60, 1.09);
  EXPECT_THAT(sample_warnings(drifting, {.adaptive = true}), IsEmpty());
  std::vector interrupted(100, 1.0);
  for (std::size_t i = 0; i < interrupted.size(); i += 10) interrupted[i] = 1.9;
  EXPECT_THAT(sample_warnings(interrupted, {.adaptive = true}), IsEmpty());
}

TEST(Warnings, BusyMachine) {
  EXPECT_THAT(sample_warnings(std::vector(30, 1.0), {.preempted_share = 0.4}),
              ElementsAre(Warns("busy machine")));
}

TEST(Warnings, ThreadsThatWaitMuchAreMoreThanNoise) {
  const std::vector steady(30, 1.0);
  EXPECT_THAT(sample_warnings(steady, {.preempted_share = 0.4, .threads = 2}),
              ElementsAre(Warns("oversubscribed")));
  EXPECT_THAT(sample_warnings(steady, {.preempted_share = 0.1, .threads = 2}),
              ElementsAre(Warns("busy machine")));
}

TEST(Warnings, ClockResolutionCountsTheWholeBlock) {
  const std::vector samples(30, 0.0002);
  Conditions conditions{.clock_resolution = Milliseconds(0.00003)};
  EXPECT_THAT(sample_warnings(samples, conditions), ElementsAre(Warns("clock resolution")));
  conditions.calls_per_sample = 1000;
  EXPECT_THAT(sample_warnings(samples, conditions), IsEmpty());
}

TEST(Warnings, ImprecisionOnlyWhereTheCountWasNotGiven) {
  const std::vector<double> samples{1, 1.2, 0.8, 1, 1.2, 0.8, 1};
  EXPECT_THAT(sample_warnings(samples, {}), IsEmpty());
  EXPECT_THAT(sample_warnings(samples, {.adaptive = true}), ElementsAre(Warns("imprecise")));
  EXPECT_THAT(sample_warnings(std::vector(3, 1.0), {.adaptive = true}), ElementsAre(Warns("few samples")));
}

}  // namespace
}  // namespace opbench::timing
