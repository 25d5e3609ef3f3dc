#include "stats/rounds.h"

#include <gtest/gtest.h>

#include "tests/stats/series.h"

namespace opbench::stats {
namespace {

/// A shared machine: its speed wanders, each process has its own luck, and some turns are interrupted.
struct Machine {
  double process_sigma = 0.01;
  double unlucky_share = 0;  ///< Of processes, which run 30% slower.
  std::size_t comparisons = 1;
  std::mt19937_64 random{7};

  bool chance(double share) { return std::bernoulli_distribution(share)(random); }
  double factor(double sigma) { return std::lognormal_distribution<double>(0, sigma)(random); }
  double process() { return factor(process_sigma) * (chance(unlucky_share) ? 1.3 : 1); }
  double turn() { return factor(0.01) * (chance(0.05) ? 4 : 1); }

  Rounds compare(double truth, double threshold = 0.02, std::size_t most_rounds = 30) {
    Rounds rounds(threshold, error_rate_for(comparisons));
    while (rounds.size() < most_rounds && !rounds.settled()) {
      const double a = process(), b = truth * process();
      std::vector<TurnPair> turns;
      for (const double speed : series(random, 9, 0.3, 0.9)) {
        turns.push_back({a * speed * turn(), b * speed * turn()});
      }
      rounds.add(turns);
    }
    return rounds;
  }

  Verdict verdict(double truth, double threshold = 0.02) {
    return judge(compare(truth, threshold).ratio(), threshold);
  }
};

TEST(Rounds, IntervalCoversTheTruthDespiteLookingEveryRound) {
  for (const double truth : {1.0, 1.02, 1.05}) {
    Machine machine;
    const double coverage = frequency(1000, [&] {
      const Ratio ratio = machine.compare(truth).ratio();
      return ratio.low <= truth && truth <= ratio.high;
    });
    EXPECT_GE(coverage, 0.985) << truth;
  }
}

TEST(Rounds, IdenticalSidesRaiseFewAlarmsHoweverProcessesVary) {
  Machine machine{.process_sigma = 0.1, .unlucky_share = 0.1};
  const double alarms = frequency(1000, [&] {
    const Verdict verdict = machine.verdict(1);
    return verdict == Verdict::faster || verdict == Verdict::slower;
  });
  EXPECT_LE(alarms, 0.01);
}

TEST(Rounds, FivePercentIsFoundAmongUnluckyProcesses) {
  Machine machine{.unlucky_share = 0.05};
  EXPECT_GE(frequency(300, [&] { return machine.verdict(1.05) == Verdict::slower; }), 0.9);
  EXPECT_GE(frequency(300, [&] { return machine.verdict(1 / 1.05) == Verdict::faster; }), 0.9);
}

TEST(Rounds, SameMeansShownToBeWithinTheThreshold) {
  Machine machine;
  EXPECT_GE(frequency(300, [&] { return machine.verdict(1) == Verdict::same; }), 0.9);
  EXPECT_LE(frequency(300, [&] { return machine.verdict(1.021) == Verdict::same; }), 0.01);
  EXPECT_GE(frequency(300, [&] { return machine.verdict(1.05, 0.1) == Verdict::same; }), 0.99);
}

TEST(Rounds, ALongSweepMakesAlarmsRarerAndSameNoHarder) {
  Machine alone, among_many{.comparisons = 1000};
  for (int trial = 0; trial < 100; ++trial) EXPECT_EQ(alone.verdict(1), among_many.verdict(1));
  EXPECT_LE(frequency(300, [&] { return among_many.verdict(1.021) == Verdict::same; }), 0.01);
  const auto width = [](std::size_t comparisons) {
    const Ratio ratio = Machine{.comparisons = comparisons}.compare(1, 0).ratio();
    return ratio.high - ratio.low;
  };
  EXPECT_GT(width(1000), 1.4 * width(1));
}

TEST(Rounds, ALargeChangeSettlesEarly) {
  const Rounds rounds = Machine().compare(2);
  EXPECT_EQ(rounds.size(), Rounds::fewest);
  EXPECT_NEAR(rounds.times().b / rounds.times().a, 2, 0.1);
}

TEST(Rounds, TellsTheScatterOfTurnsFromThatOfProcesses) {
  EXPECT_LT(Machine{.process_sigma = 0.05}.compare(1, 0, 100).scatter_of_turns(), 0.05);
  EXPECT_GT(Machine{.process_sigma = 0}.compare(1, 0, 100).scatter_of_turns(), 1);
}

TEST(Rounds, TheRoundsThatAnOpenVerdictAsksForUsuallyCloseIt) {
  Machine machine{.process_sigma = 0.03};
  int asked = 0, closed = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const auto more = machine.compare(1, 0.02, 20).rounds_to_close();
    if (!more) continue;
    ++asked;
    closed +=
        machine.compare(1, 0.02, 20 + static_cast<std::size_t>(*more)).verdict() == Verdict::same ? 1 : 0;
  }
  EXPECT_GT(asked, 80);
  EXPECT_GT(closed, asked / 2);
  EXPECT_FALSE(machine.compare(2).rounds_to_close());
}

TEST(Rounds, OneRoundShowsNothing) {
  const Ratio ratio = Machine().compare(2, 0.02, 1).ratio();
  EXPECT_NEAR(ratio.value, 2, 0.1);
  EXPECT_EQ(judge(ratio, 0.02), Verdict::inconclusive);
}

}  // namespace
}  // namespace opbench::stats
