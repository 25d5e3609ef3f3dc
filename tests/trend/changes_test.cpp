#include "trend/changes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

namespace opbench::trend {
namespace {

constexpr std::size_t run_count = 30;
constexpr double threshold = 0.02;

/// The factor on a case's time in a run.
using Truth = std::function<double(std::size_t one_case, std::size_t run)>;

std::vector<Series> seeded(std::size_t case_count, const Truth& truth, unsigned seed = 1,
                           double noise = 0.03) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  std::vector<Series> cases(case_count);
  for (std::size_t c = 0; c < case_count; ++c) {
    const double usual = 3 * normal(random);
    for (std::size_t run = 0; run < run_count; ++run)
      cases[c].push_back({run, usual + std::log(truth(c, run)) + noise * normal(random)});
  }
  return cases;
}

double flat(std::size_t /*one_case*/, std::size_t /*run*/) { return 1; }

/// Every place that has three runs on both sides.
std::size_t place_for(std::size_t one_case) {
  return shortest_stretch + one_case % (run_count + 1 - 2 * shortest_stretch);
}

bool has_step_near(const Changes::OfCase& found, std::size_t run) {
  return std::ranges::any_of(found.own,
                             [&](const Step& step) { return step.run + 2 >= run && step.run <= run + 2; });
}

/// Of the cases from `first` on.
double share_with_steps(const Changes& found, std::size_t first = 0) {
  double count = 0;
  for (std::size_t c = first; c < found.cases.size(); ++c) count += !found.cases[c].own.empty();
  return count / static_cast<double>(found.cases.size() - first);
}

TEST(Changes, FlatHistoriesSeldomGetAStep) {
  const Changes found = find_changes(seeded(3000, flat), threshold);
  EXPECT_TRUE(found.shared.empty());
  EXPECT_LE(share_with_steps(found), 0.01);
}

TEST(Changes, NorDoSmallSuites) {
  for (const std::size_t size : {1, 3, 8, 20}) {
    double with_steps = 0;
    const auto suites = static_cast<unsigned>(2000 / size);
    for (unsigned seed = 0; seed < suites; ++seed) {
      const Changes found = find_changes(seeded(size, flat, seed), threshold);
      with_steps += found.shared.empty() ? share_with_steps(found) : 1;
    }
    EXPECT_LE(with_steps / suites, 0.01) << size;
  }
}

TEST(Changes, TenPercentIsFoundWhereverItFallsAndHoweverManyCasesTakeOne) {
  for (const std::size_t stepping : {500, 1000}) {
    const Truth truth = [&](std::size_t c, std::size_t run) {
      return c < stepping && run >= place_for(c) ? 1.1 : 1;
    };
    const Changes found = find_changes(seeded(1000, truth), threshold);
    double placed = 0, covered = 0;
    for (std::size_t c = 0; c < stepping; ++c) {
      if (!has_step_near(found.cases[c], place_for(c))) continue;
      ++placed;
      covered += std::abs(found.cases[c].own[0].size - std::log(1.1)) <= found.cases[c].own[0].arm;
    }
    EXPECT_TRUE(found.shared.empty());
    EXPECT_GE(placed / static_cast<double>(stepping), 0.9) << stepping;
    EXPECT_GE(covered / placed, 0.9) << stepping;
  }
}

TEST(Changes, OneOrTwoBadNightsAreNoStep) {
  const Truth truth = [](std::size_t c, std::size_t run) {
    const std::size_t first = c % run_count;
    return run >= first && run <= first + c / run_count % 2 ? 1.3 + static_cast<double>(c % 7) / 4 : 1;
  };
  EXPECT_LE(share_with_steps(find_changes(seeded(2000, truth), threshold)), 0.01);
}

TEST(Changes, NightsThatAreSlowForAllHideNoStep) {
  const Truth truth = [](std::size_t c, std::size_t run) {
    const double night = 1 + static_cast<double>(run * 7 % 11) / 40;
    return night * (c < 100 && run >= 12 ? 1.1 : 1);
  };
  const Changes found = find_changes(seeded(1000, truth), threshold);
  EXPECT_GE(std::count_if(found.cases.begin(), found.cases.begin() + 100,
                          [](const auto& c) { return has_step_near(c, 12); }),
            90);
  EXPECT_LE(share_with_steps(found, 100), 0.01);
}

TEST(Changes, AShiftOfAllCasesIsToldOnce) {
  const Truth truth = [](std::size_t c, std::size_t run) {
    return (run >= 10 ? 1.1 : 1) * (c == 0 && run >= 20 ? 0.8 : 1);
  };
  const Changes found = find_changes(seeded(500, truth), threshold);
  ASSERT_EQ(found.shared.size(), 1);
  EXPECT_EQ(found.shared[0].run, 10);
  EXPECT_NEAR(std::exp(found.shared[0].size), 1.1, 0.01);
  EXPECT_LE(share_with_steps(found, 1), 0.01);
  EXPECT_TRUE(has_step_near(found.cases[0], 20));
  EXPECT_FALSE(found.cases[0].ends_slower);
  EXPECT_TRUE(found.cases[1].ends_slower);
}

TEST(Changes, AStepOfHalfOfTheCasesIsTheirOwn) {
  for (const std::size_t stepping : {300, 500, 700}) {
    const Truth truth = [&](std::size_t c, std::size_t run) { return c < stepping && run >= 15 ? 1.1 : 1; };
    const Changes found = find_changes(seeded(1000, truth), threshold);
    EXPECT_TRUE(found.shared.empty()) << stepping;
    EXPECT_GE(share_with_steps(found) * 1000, 0.9 * static_cast<double>(stepping)) << stepping;
    EXPECT_LE(share_with_steps(found, stepping), 0.015) << stepping;
  }
}

TEST(Changes, ACaseThatStaysWhileAllOthersMoveHasNotChanged) {
  const Truth truth = [](std::size_t c, std::size_t run) { return c > 0 && run >= 15 ? 1.3 : 1; };
  const Changes found = find_changes(seeded(30, truth), threshold);
  EXPECT_EQ(found.shared.size(), 1);
  EXPECT_TRUE(found.cases[0].own.empty());
  EXPECT_FALSE(found.cases[0].ends_slower);
}

TEST(Changes, CasesThatComeAndGoShiftNothing) {
  auto cases = seeded(100, flat);
  for (std::size_t c = 0; c < cases.size(); ++c)
    std::erase_if(cases[c],
                  [&](const Point& point) { return c < 40 ? point.run >= 18 : c < 80 && point.run < 15; });
  const Changes found = find_changes(cases, threshold);
  EXPECT_TRUE(found.shared.empty());
  EXPECT_LE(share_with_steps(found), 0.02);
}

TEST(Changes, ASlowdownThatWasUndoneIsTwoSteps) {
  const Truth truth = [](std::size_t, std::size_t run) { return run >= 12 && run < 17 ? 1.25 : 1; };
  const Changes::OfCase found = find_changes(seeded(1, truth), threshold).cases[0];
  ASSERT_EQ(found.own.size(), 2);
  EXPECT_EQ(found.own[0].run, 12);
  EXPECT_EQ(found.own[1].run, 17);
  EXPECT_FALSE(found.ends_slower);
}

TEST(Changes, TheThresholdHoldsHoweverCalmTheRunsAre) {
  const Truth truth = [](std::size_t c, std::size_t run) { return run < 9 ? 1 : c == 0 ? 1.015 : 1.025; };
  const Changes found = find_changes(seeded(2, truth, 1, 0), threshold);
  EXPECT_TRUE(found.cases[0].own.empty());
  EXPECT_TRUE(has_step_near(found.cases[1], 9));
}

}  // namespace
}  // namespace opbench::trend
