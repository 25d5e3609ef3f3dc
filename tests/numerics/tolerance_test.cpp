#include "numerics/errors/tolerance.h"

#include <gmock/gmock.h>

#include "tests/numerics/compared.h"

namespace opbench::numerics {
namespace {

using testing::HasSubstr;
using testing::Optional;

TEST(Tolerance, FollowsTheDtypeAndTheLengthOfTheSum) {
  EXPECT_DOUBLE_EQ(tolerance_for(*find_format("float32"), 1).rtol, 19 * 0x1p-23);
  EXPECT_DOUBLE_EQ(tolerance_for(*find_format("float32"), 4096).rtol, 82 * 0x1p-23);
  EXPECT_NEAR(tolerance_for(*find_format("bfloat16"), 4096).rtol, 0x1p-6, 1e-5);
  EXPECT_EQ(tolerance_for(*find_format("int64"), 4096).rtol, 0);
}

TEST(Tolerance, NeverAdmitsOnePercentInFloat32) {
  EXPECT_LT(tolerance_for(*find_format("float32"), 1e18).rtol, 0.001);
}

TEST(Tolerance, FlagsReplaceTheDefaults) {
  const Tolerance tolerance = tolerance_for(*find_format("bfloat16"), 1, {.rtol = 0, .atol = 0.5});
  EXPECT_EQ(violation(compared({1, 1}, {1.5, 0.5}), tolerance), std::nullopt);
  EXPECT_THAT(violation(compared({1, 1}, {1.6, 0.4}), tolerance), Optional(HasSubstr("0.6 is over 0.5")));
}

TEST(Tolerance, FindsOneWrongElementAmongMany) {
  const std::vector<double> reference(100'000, 1);
  std::vector<double> actual = reference;
  actual[77'777] = 0;
  EXPECT_THAT(violation(compared(reference, actual), {.rtol = 0.01}),
              Optional(HasSubstr("largest difference 1 is over 0.04")));
}

}  // namespace
}  // namespace opbench::numerics
