#include "compare/schedule.h"

#include <gtest/gtest.h>

namespace opbench::compare {
namespace {

constexpr Schedule three_seconds{.each = Seconds(3)};

double turns_time(double overhead, double waiting, double scatter, double turns_so_far = 0.02) {
  const Spending before{.rounds = 10, .turns = Seconds(10 * turns_so_far)};
  return three_seconds
      .turns_time(before, {.overhead = Seconds(overhead), .waiting = Seconds(waiting)}, scatter)
      .count();
}

TEST(Schedule, TurnsAndOverheadComeToShareARoundAsTheirVariancesShareAnObservation) {
  // Turns of t seconds have 0.09 / t times the variance of all else. At 0.03 s both shares are 3 to 1.
  double time = 0.01;
  for (int round = 0; round < 3; ++round) time = turns_time(0.01, 0, 0.09 / time, time);
  EXPECT_NEAR(time, 0.03, 1e-9);
}

TEST(Schedule, AnOddEstimateOfTheVariancesCannotMakeRoundsAbsurd) {
  EXPECT_DOUBLE_EQ(turns_time(0.06, 0, 0), 0.02);
  EXPECT_DOUBLE_EQ(turns_time(0.01, 0, 1e6), 0.05);
}

TEST(Schedule, TurnsAreShortWhereFewRoundsFit) { EXPECT_DOUBLE_EQ(turns_time(0.6, 0, 8), 0.2); }

TEST(Schedule, CompilingCostsNoBudgetAndGetsFewLongRounds) {
  EXPECT_DOUBLE_EQ(turns_time(0.01, 8, 1), 3.0 / 8);
  const Spending compiled{.rounds = 5, .turns = Seconds(2), .waiting = Seconds(40)};
  EXPECT_TRUE(three_seconds.allows_another(compiled));
  EXPECT_FALSE(three_seconds.allows_borrowing(compiled));
}

TEST(Schedule, ASlowCaseStillGetsFourRounds) {
  EXPECT_TRUE(three_seconds.allows_another({.rounds = 3, .turns = Seconds(100)}));
  EXPECT_FALSE(three_seconds.allows_another({.rounds = 4, .turns = Seconds(100)}));
}

TEST(Schedule, TheNextRoundMustFitTheBudgetOrWithSavedTimeFiveOfThem) {
  EXPECT_TRUE(three_seconds.allows_another({.rounds = 10, .turns = Seconds(2), .overhead = Seconds(0.7)}));
  EXPECT_FALSE(three_seconds.allows_another({.rounds = 10, .turns = Seconds(2), .overhead = Seconds(0.8)}));
  EXPECT_TRUE(three_seconds.allows_borrowing({.rounds = 20, .turns = Seconds(10)}));
  EXPECT_FALSE(three_seconds.allows_borrowing({.rounds = 20, .turns = Seconds(15)}));
}

TEST(Turns, SidesOfLikeLengthGetTheSameTurn) {
  for (const double cost : {0.002, 0.2, 0.24, 3.0}) {
    const Milliseconds a(cost), b(1.5 * cost);
    EXPECT_EQ(turn_for(a, b, {}).discarded, turn_for(b, a, {}).discarded) << cost;
    EXPECT_EQ(turn_for(a, b, {}).samples, turn_for(b, a, {}).samples) << cost;
  }
}

TEST(Turns, AQuickSideRecoversFromASlowOneBeforeItIsTimed) {
  const Milliseconds quick(1.0 / 128), slow(5), very_slow(50);
  EXPECT_EQ(turn_for(quick, slow, {}).discarded, 128);
  EXPECT_EQ(turn_for(slow, quick, {}).discarded, 1);
  EXPECT_EQ(turn_for(slow, very_slow, {}).discarded, 1);
  EXPECT_EQ(turn_for(very_slow, slow, {}).discarded, 0);
  EXPECT_EQ(turn_for(quick, slow, {}).samples, turn_for(slow, quick, {}).samples);
}

}  // namespace
}  // namespace opbench::compare
