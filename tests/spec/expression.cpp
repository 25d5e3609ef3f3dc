#include "spec/syntax/expression.h"

#include "tests/spec/cases.h"

namespace opbench::spec {
namespace {

std::string value_of(const std::string& text) {
  return to_line(evaluate(parse_expression(text, {"K", "T", "SHAPE"}), {{7, "half", Json::array({2, 3})}}));
}

}  // namespace

TEST(Expression, MeansWhatItDoesInPython) {
  for (const auto& [text, value] :
       std::vector<std::pair<std::string, std::string>>{{"1 + $K * 2", "15"},
                                                        {"(1+$K)*2", "16"},
                                                        {"10 - $K - 1", "2"},
                                                        {"-$K // 2", "-4"},
                                                        {"-$K % 3", "2"},
                                                        {"$K % -3", "-2"},
                                                        {"14 / $K", "2"},
                                                        {"$K / 2", "3.5"},
                                                        {"-2 ** 2", "-4"},
                                                        {"2 ** 3 ** 2", "512"},
                                                        {"2 ** -1", "0.5"},
                                                        {"2 ** 62", "4611686018427387904"},
                                                        {"$K * 1e-1 > 0.5", "true"},
                                                        {"min($K, 9, 8) + max(1, 2)", "9"},
                                                        {"$SHAPE[-1] * ${K}", "21"},
                                                        {"$SHAPE", "[2,3]"},
                                                        {"$T == 'half' and not $K > 7", "true"},
                                                        {"$K < 7 || !($K >= 7)", "false"},
                                                        {"$T in ['a', 'half']", "true"},
                                                        {"$K == 7 or 1 // 0 == 1", "true"},
                                                        {"1 if $K <= 6 else None", "null"},
                                                        {"${T}_${K}.npy", R"("half_7.npy")"}}) {
    EXPECT_EQ(value_of(text), value) << text;
  }
}

TEST(Expression, SaysWhatIsWrong) {
  for (const auto& [text, error] :
       std::vector<std::pair<std::string, std::string>>{{"$SHAEP", R"(Did you mean "SHAPE"?)"},
                                                        {"$M", "Defined so far: K, T, SHAPE"},
                                                        {"$K +", "at the end"},
                                                        {"($K", "expected \")\""},
                                                        {"$K 2", "expected an operator"},
                                                        {"K * $K", "Write an axis as $NAME"},
                                                        {"$K % 0", "division by zero"},
                                                        {"$K ** 30", "64 bits"},
                                                        {"(-9223372036854775807 - 1) // -1", "64 bits"},
                                                        {"$T * 2", "is not a number"},
                                                        {"$K and true", "neither true nor false"},
                                                        {"1 < $K < 9", "chained"},
                                                        {"$SHAPE[2]", "has no item 2"},
                                                        {std::string(2000, '('), "limit of 1000"}}) {
    EXPECT_THAT(error_from([text = text] { value_of(text); }), HasSubstr(error)) << text;
  }
}

}  // namespace opbench::spec
