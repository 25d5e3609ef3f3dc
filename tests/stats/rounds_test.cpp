#include "stats/rounds.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/stats/series.h"

namespace opbench::stats {
namespace {

/// A shared machine: its speed wanders, each process has its own luck, and some turns are interrupted.
struct Machine {
  double process_sigma = 0.01;
  double unlucky_share = 0;  ///< Of processes, which run 30% slower.
  double cost_of_leading = 1;
  std::size_t comparisons = 1;
  std::mt19937_64 random{7};

  bool chance(double share) { return std::bernoulli_distribution(share)(random); }
  double factor(double sigma) { return std::lognormal_distribution<double>(0, sigma)(random); }
  double process() { return factor(process_sigma) * (chance(unlucky_share) ? 1.3 : 1); }
  double turn() { return factor(0.01) * (chance(0.05) ? 4 : 1); }

  Rounds compare(double truth, double threshold = 0.02, std::size_t most_rounds = 30) {
    Rounds rounds(threshold, comparisons);
    while (rounds.size() < most_rounds && !rounds.settled()) {
      const Leader leader = rounds.size() % 2 == 0 ? Leader::a : Leader::b;
      const double a = process() * (leader == Leader::a ? cost_of_leading : 1);
      const double b = truth * process() * (leader == Leader::b ? cost_of_leading : 1);
      std::vector<TurnPair> turns;
      for (const double speed : series(random, 9, 0.3, 0.9)) {
        turns.push_back({a * speed * turn(), b * speed * turn()});
      }
      rounds.add(turns, leader);
    }
    return rounds;
  }

  /// The verdicts of a sweep whose time runs out after a dozen rounds.
  std::vector<Verdict> sweep(const std::vector<double>& truths) {
    comparisons = truths.size();
    std::vector<Rounds> all;
    std::vector<Rounds*> together;
    all.reserve(truths.size());
    together.reserve(truths.size());
    for (const double truth : truths) together.push_back(&all.emplace_back(compare(truth, 0.001, 12)));
    Rounds::judge_together(together);
    std::vector<Verdict> verdicts(all.size());
    std::ranges::transform(all, verdicts.begin(), &Rounds::verdict);
    return verdicts;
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
  const double alarms = frequency(10000, [&] {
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

TEST(Rounds, TheCostOfLeadingIsNeitherAChangeNorNoise) {
  Machine machine{.cost_of_leading = 1.1};
  EXPECT_GE(frequency(300, [&] { return machine.verdict(1) == Verdict::same; }), 0.9);
  for (const std::size_t rounds : {5, 8, 9, 15}) {
    const double coverage = frequency(1000, [&] {
      const Ratio ratio = machine.compare(1.02, 0, rounds).ratio();
      return ratio.low <= 1.02 && 1.02 <= ratio.high;
    });
    EXPECT_GE(coverage, 0.985) << rounds;
  }
}

TEST(Rounds, ManyChangesSupportEachOther) {
  Machine machine;
  const auto found_among = [&](double others) {
    std::vector<double> truths(100, others);
    truths.front() = 1.02;
    return frequency(50, [&] { return machine.sweep(truths).front() == Verdict::slower; });
  };
  const double among_slower = found_among(1.02);
  EXPECT_GE(among_slower, 1.5 * found_among(1));
  EXPECT_GE(among_slower, 1.5 * found_among(0.5));
  EXPECT_GE(among_slower, 0.5);
}

TEST(Rounds, ASweepOfUnchangedCasesSeldomHasAnyAlarm) {
  Machine machine;
  const double any = frequency(400, [&] {
    return std::ranges::any_of(machine.sweep(std::vector(20, 1.0)), [](Verdict verdict) {
      return verdict == Verdict::slower || verdict == Verdict::faster;
    });
  });
  EXPECT_LE(any, 0.05);
}

TEST(Rounds, AmongManyChangesAnUnchangedCaseIsAsSafeAsAlone) {
  Machine machine;
  std::vector<double> truths(1000, 2);
  truths.resize(2000, 0.5);
  truths.resize(5000, 1);
  const auto verdicts = machine.sweep(truths);
  EXPECT_LE(std::ranges::count(verdicts, Verdict::slower), 1000 + 15);
  EXPECT_LE(std::ranges::count(verdicts, Verdict::faster), 1000 + 15);
}

TEST(Rounds, ALargeChangeSettlesEarly) {
  const Rounds rounds = Machine().compare(2);
  EXPECT_EQ(rounds.size(), Rounds::fewest);
  EXPECT_NEAR(rounds.times().b / rounds.times().a, 2, 0.1);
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

TEST(Rounds, ASteadySideKeepsItsTimeHoweverTheOtherScatters) {
  Rounds rounds(0.02, 1);
  for (const double a : {1.0, 1.0, 1.1, 3.0})
    rounds.add(std::vector<TurnPair>{{.a = a, .b = 100}}, Leader::a);
  EXPECT_NEAR(rounds.times().b, 100, 1e-9);
}

TEST(Rounds, OneRoundShowsNothing) {
  const Ratio ratio = Machine().compare(2, 0.02, 1).ratio();
  EXPECT_NEAR(ratio.value, 2, 0.1);
  EXPECT_EQ(judge(ratio, 0.02), Verdict::inconclusive);
}

}  // namespace
}  // namespace opbench::stats
