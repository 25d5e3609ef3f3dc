#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "tests/numerics/compared.h"

namespace opbench::numerics {
namespace {

TEST(ErrorSums, GivesEachMeasure) {
  const Errors errors = compared({3, -4, 0, 0}, {3, -2, 1, 0});
  EXPECT_EQ(errors.finite, 4);
  EXPECT_DOUBLE_EQ(errors.max_abs, 2);
  EXPECT_DOUBLE_EQ(errors.rmse, std::sqrt(5.0 / 4));
  EXPECT_DOUBLE_EQ(*errors.relative, std::sqrt(5.0) / 5);
  EXPECT_DOUBLE_EQ(*errors.mean_relative, 0.25);
  EXPECT_DOUBLE_EQ(*errors.cosine, 17 / (5 * std::sqrt(14.0)));
  EXPECT_DOUBLE_EQ(errors.reference_max_abs, 4);
  EXPECT_EQ(errors.reference.max, 3);
  EXPECT_EQ(errors.reference.mean, -0.25);
  EXPECT_EQ(errors.actual.mean, 0.5);
}

TEST(ErrorSums, ZerosAreEqualAndHaveNoDirection) {
  EXPECT_EQ(compared({0, 0}, {0, -0.0}).cosine, 1);
  EXPECT_EQ(compared({0, 0}, {0, 0}).relative, 0);
  EXPECT_EQ(compared({0, 0}, {0, 1}).relative, std::nullopt);
  EXPECT_EQ(compared({0, 1}, {0, 0}).cosine, std::nullopt);
}

TEST(ErrorSums, CountsSpecialValuesAndMeasuresTheRest) {
  const Errors errors =
      compared({NAN, INFINITY, INFINITY, 7, NAN, 2}, {NAN, INFINITY, -INFINITY, NAN, INFINITY, 3});
  EXPECT_EQ(errors.unlike_nonfinite, 3);
  EXPECT_EQ(errors.finite, 1);
  EXPECT_EQ(errors.relative, 0.5);
  EXPECT_EQ(errors.reference.max, 7);
  EXPECT_EQ(errors.reference.nan, 2);
  EXPECT_EQ(errors.actual.inf, 3);
}

TEST(ErrorSums, NeitherOverflowsNorUnderflows) {
  for (const double scale : {1e-300, 1e-170, 1e170, 1e300}) {
    const Errors errors = compared({3 * scale, 4 * scale}, {-3 * scale, -4 * scale});
    EXPECT_DOUBLE_EQ(*errors.relative, 2) << scale;
    EXPECT_DOUBLE_EQ(*errors.cosine, -1) << scale;
  }
}

TEST(ErrorSums, TellsLargeIntegersApart) {
  constexpr std::int64_t large = std::int64_t{1} << 60;
  EXPECT_EQ(compared<std::int64_t>({large}, {large + 3}, "int64").max_abs, 3);
}

TEST(ErrorSums, VectorAndScalarPathsAgree) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<double> reference, actual, marked_reference, marked_actual;
  for (int i = 0; i < 5003; ++i) {
    reference.push_back(i % 7 == 0 ? 0 : normal(random));
    actual.push_back(reference.back() + 0.1 * normal(random));
    // An infinity sends its whole block down the scalar path.
    marked_reference.insert(marked_reference.end(), {reference.back(), INFINITY});
    marked_actual.insert(marked_actual.end(), {actual.back(), INFINITY});
  }
  const Errors fast = compared(reference, actual), slow = compared(marked_reference, marked_actual);
  EXPECT_EQ(fast.finite, slow.finite);
  EXPECT_EQ(fast.max_abs, slow.max_abs);
  EXPECT_EQ(fast.actual.max, slow.actual.max);
  EXPECT_NEAR(*fast.relative, *slow.relative, 1e-13);
  EXPECT_NEAR(*fast.mean_relative, *slow.mean_relative, 1e-12);
  EXPECT_NEAR(*fast.cosine, *slow.cosine, 1e-13);
  EXPECT_NEAR(*fast.actual.mean, *slow.actual.mean, 1e-13);
}

}  // namespace
}  // namespace opbench::numerics
