#include "compare/schedule.h"

#include <gtest/gtest.h>

namespace opbench::compare {
namespace {

constexpr Schedule twelve_cases{.each = Seconds(3), .passes = 12};

TEST(Schedule, TurnsGrowWhereStartingWorkersWouldTakeMostOfARound) {
  EXPECT_DOUBLE_EQ(twelve_cases.turns_time(Seconds(0.6), 12).count(), 0.04);
  EXPECT_DOUBLE_EQ(twelve_cases.turns_time(Seconds(0.6), 1).count(), 0.2);
  EXPECT_DOUBLE_EQ(twelve_cases.turns_time(Seconds(60), 1).count(), 0.3);
}

TEST(Schedule, AGpusContextsCostNoBudget) {
  constexpr Schedule on_gpu{.each = Seconds(3), .start_up_counts = false};
  EXPECT_EQ(twelve_cases.charged(Seconds(4)), Seconds(4));
  EXPECT_EQ(on_gpu.charged(Seconds(4)), Seconds(0));
  // Its rounds are then as long as they may be, so that few contexts are made.
  EXPECT_DOUBLE_EQ(on_gpu.turns_time(Seconds(4), 1).count(), 0.3);
}

TEST(Schedule, ASlowCaseStillGetsFourRounds) {
  EXPECT_TRUE(twelve_cases.allows_another(3, Seconds(100), Seconds(500)));
  EXPECT_FALSE(twelve_cases.allows_another(4, Seconds(100), Seconds(500)));
}

TEST(Schedule, ACaseKeepsItsBudgetWhateverOthersSpent) {
  EXPECT_TRUE(twelve_cases.allows_another(10, Seconds(2.7), Seconds(500)));
  EXPECT_FALSE(twelve_cases.allows_another(10, Seconds(2.8), Seconds(500)));
}

TEST(Schedule, SavedTimeGoesToOpenCasesWithinLimits) {
  EXPECT_TRUE(twelve_cases.allows_another(20, Seconds(10), Seconds(35)));
  EXPECT_FALSE(twelve_cases.allows_another(20, Seconds(10), Seconds(37)));
  EXPECT_FALSE(twelve_cases.allows_another(20, Seconds(15), Seconds(35)));
}

}  // namespace
}  // namespace opbench::compare
