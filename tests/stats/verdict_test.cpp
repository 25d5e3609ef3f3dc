#include "stats/verdict.h"

#include <gtest/gtest.h>

namespace opbench::stats {
namespace {

TEST(Verdict, FollowsTheIntervalAndMirrorsWhenSidesSwap) {
  struct Example {
    Ratio ratio;
    std::string_view verdict, swapped;
    bool settled;
  };
  for (const auto& [ratio, verdict, swapped, settled] : {
           Example{{1.00, 0.99, 1.01}, "same", "same", true},
           Example{{1.01, 1.005, 1.015}, "same", "same", true},
           Example{{1.05, 1.03, 1.07}, "slower", "faster", true},
           Example{{1.04, 1.01, 1.07}, "slower", "faster", false},
           Example{{1.015, 1.005, 1.025}, "inconclusive", "inconclusive", false},
           Example{{1.00, 0.95, 1.05}, "inconclusive", "inconclusive", false},
           Example{{1.50, 0.99, 2.27}, "inconclusive", "inconclusive", false},
       }) {
    EXPECT_EQ(name_of(judge(ratio, 0.02)), verdict) << ratio.value;
    EXPECT_EQ(name_of(judge({1 / ratio.value, 1 / ratio.high, 1 / ratio.low}, 0.02)), swapped) << ratio.value;
    EXPECT_EQ(is_settled(ratio, 0.02), settled) << ratio.value;
  }
}

TEST(Verdict, ThresholdSetsWhatMatters) { EXPECT_EQ(judge({1.05, 1.03, 1.07}, 0.1), Verdict::same); }

TEST(Verdict, ManyComparisonsShareFivePercent) {
  EXPECT_DOUBLE_EQ(error_rate_for(1), 0.01);
  EXPECT_DOUBLE_EQ(error_rate_for(500), 1e-4);
  EXPECT_DOUBLE_EQ(error_rate_for(500, 10), 1e-3);
  EXPECT_DOUBLE_EQ(error_rate_for(500, 500), 0.01);
}

}  // namespace
}  // namespace opbench::stats
