#include "numerics/errors/number_format.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>

namespace opbench::numerics {
namespace {

template <typename Bits>
double decoded(std::string_view dtype, Bits bits) {
  double value = 0;
  find_format(dtype)->decode(reinterpret_cast<const std::byte*>(&bits), {&value, 1});
  return value;
}

TEST(NumberFormat, DecodesSixteenBitFloats) {
  EXPECT_EQ(decoded<std::uint16_t>("float16", 0x7bff), 65504);
  EXPECT_EQ(decoded<std::uint16_t>("float16", 0x8001), -0x1p-24);
  EXPECT_EQ(decoded<std::uint16_t>("float16", 0xfc00), -INFINITY);
  EXPECT_EQ(decoded<std::uint16_t>("bfloat16", 0x3f81), 1 + 0x1p-7);
  EXPECT_EQ(decoded<std::uint16_t>("bfloat16", 0x0001), 0x1p-133);
  EXPECT_TRUE(std::isnan(decoded<std::uint16_t>("bfloat16", 0x7fc0)));
}

TEST(NumberFormat, KnowsTheSpecialValuesOfEachFloat8) {
  EXPECT_EQ(decoded<std::uint8_t>("float8_e4m3fn", 0x7e), 448);
  EXPECT_TRUE(std::isnan(decoded<std::uint8_t>("float8_e4m3fn", 0xff)));
  EXPECT_EQ(decoded<std::uint8_t>("float8_e5m2", 0x7c), INFINITY);
  EXPECT_EQ(decoded<std::uint8_t>("float8_e4m3fnuz", 0x7f), 240);
  EXPECT_EQ(decoded<std::uint8_t>("float8_e5m2fnuz", 0x7f), 57344);
  EXPECT_TRUE(std::isnan(decoded<std::uint8_t>("float8_e5m2fnuz", 0x80)));
}

}  // namespace
}  // namespace opbench::numerics
