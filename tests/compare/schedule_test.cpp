#include "compare/schedule.h"

#include <gtest/gtest.h>

namespace opbench::compare {
namespace {

constexpr Schedule three_seconds{.each = Seconds(3)};

double turns_time(double start_up, double staging, double waiting = 0) {
  const Spending round{.overhead = Seconds(start_up + staging), .waiting = Seconds(waiting)};
  return three_seconds.turns_time(round, Seconds(start_up)).count();
}

TEST(Schedule, TurnsLastThreeTimesAsLongAsMakingInputsAndAsLongAsStartingWorkers) {
  EXPECT_DOUBLE_EQ(turns_time(0, 0.01), 0.03);
  EXPECT_DOUBLE_EQ(turns_time(0.04, 0.01), 0.07);
  EXPECT_DOUBLE_EQ(turns_time(0, 1e-6), 3.0 / 300);
}

TEST(Schedule, TurnsAreShorterWhereFewRoundsFit) {
  EXPECT_DOUBLE_EQ(turns_time(0, 0.05), 0.1);
  EXPECT_DOUBLE_EQ(turns_time(0, 0.2), 0.2);
  EXPECT_DOUBLE_EQ(turns_time(0.6, 0), 0.2);
}

TEST(Schedule, CompilingCostsNoBudgetAndGetsFewLongRounds) {
  EXPECT_DOUBLE_EQ(turns_time(0, 0.01, 8), 3.0 / 8);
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
