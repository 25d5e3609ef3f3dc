#include "report/tables/query.h"

#include <gmock/gmock.h>

#include "text/error.h"

namespace opbench::report {
namespace {

using namespace std::string_literals;
using Indices = std::vector<std::size_t>;

Table four_cases() {
  return {.columns = {{"op_name", "op"},
                      {"arguments", "arguments"},
                      {"id", ""},
                      {"median_ms", "median", Unit::milliseconds},
                      {"axis.M", ""}},
          .rows = {{"torch.add"s, "float32[8]"s, "0|0|10"s, 0.002, std::int64_t{8}},
                   {"torch.mm"s, "bfloat16[64,64]"s, "0|0|9"s, 1.5, std::int64_t{64}},
                   {"aten::addmm"s, "float32[64]"s, "1|0|0"s, Cell(), std::int64_t{64}},
                   {"torch.mm"s, "float32[8,8]"s, "0|0|2"s, 0.01, Cell()}}};
}

Indices where(const std::vector<std::string>& filters) { return matching_rows(four_cases(), filters); }

Indices ordered(const std::vector<std::string>& fields) {
  Indices rows{0, 1, 2, 3};
  sort_rows(four_cases(), fields, rows);
  return rows;
}

TEST(Query, FiltersText) {
  EXPECT_EQ(where({"add"}), (Indices{0, 2}));
  EXPECT_EQ(where({"bfloat16"}), (Indices{1}));
  EXPECT_EQ(where({"op_name=torch.mm"}), (Indices{1, 3}));
  EXPECT_EQ(where({"op_name=mm"}), Indices{});
  EXPECT_EQ(where({"op_name!=torch.add"}), (Indices{1, 2, 3}));
  EXPECT_EQ(where({"mm$", "arguments~\\[6\\d"}), (Indices{1, 2}));
}

TEST(Query, FiltersNumbersAndTimes) {
  EXPECT_EQ(where({"M=64"}), (Indices{1, 2}));
  EXPECT_EQ(where({"M="}), (Indices{3}));
  EXPECT_EQ(where({"median < 10us"}), (Indices{0}));
  EXPECT_EQ(where({"median_ms>=0.01"}), (Indices{1, 3}));
}

TEST(Query, RefusesWhatItCannotRead) {
  EXPECT_THAT([] { where({"opname=x"}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("mean \"op_name\"")));
  EXPECT_THROW(where({"M>10us"}), InputError);
  EXPECT_THROW(where({"M!3"}), InputError);
  EXPECT_THROW(ordered({"-speed"}), InputError);
}

TEST(Query, SortsWithEmptyCellsLast) {
  EXPECT_EQ(ordered({"median"}), (Indices{0, 3, 1, 2}));
  EXPECT_EQ(ordered({"-median"}), (Indices{1, 3, 0, 2}));
  EXPECT_EQ(ordered({"id"}), (Indices{3, 1, 0, 2}));
  EXPECT_EQ(ordered({"-M", "op_name"}), (Indices{2, 1, 0, 3}));
}

TEST(Query, ChosenColumnsAreShown) {
  const Table table = with_columns(four_cases(), {"M", "op_name"});
  EXPECT_EQ(table.columns[0].title, "M");
  EXPECT_EQ(table.rows[0], (std::vector<Cell>{std::int64_t{8}, "torch.add"s}));
}

}  // namespace
}  // namespace opbench::report
