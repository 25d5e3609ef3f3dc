#include "report/tables/fitted_table.h"

#include <gmock/gmock.h>

#include <sstream>

#include "report/tables/wrapping.h"

namespace opbench::report {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string fitted(const Table& table, std::size_t width) {
  std::ostringstream out;
  write_fitted(out, table, {.width = width});
  return out.str();
}

TEST(Wrapping, KeepsNumbersWholeAndWithTheirUnits) {
  EXPECT_THAT(wrapped("it took 1.25 ms in all", 13), ElementsAre("it took", "1.25 ms in", "all"));
  EXPECT_THAT(wrapped("float32[1024,4096,512]", 15), ElementsAre("float32[1024,", "4096,512]"));
  EXPECT_THAT(wrapped("epsilon=1.5e-05", 12), ElementsAre("epsilon=", "1.5e-05"));
}

TEST(Wrapping, BreaksNamesAtTheirJointsAndCountsWideCharacters) {
  EXPECT_THAT(wrapped("torch.nn.functional.layer_norm", 27),
              ElementsAre("torch.nn.functional.", "layer_norm"));
  EXPECT_THAT(wrapped("加法加法加", 5), ElementsAre("加法", "加法", "加"));
  EXPECT_THAT(wrapped("加a", 0), ElementsAre("加", "a"));
}

TEST(Wrapping, LeavesACommandOnOneLine) {
  EXPECT_THAT(wrapped_sentence("It is wrong. To see it again: bin/opbench run -c config.json --check", 24),
              ElementsAre("It is wrong. To see it", "  again:", "  bin/opbench run -c config.json --check"));
}

TEST(FittedTable, GivesUpRoomStepByStep) {
  const Table table{.columns = {{"op_name", "op"},
                                {"id", "id"},
                                {"median", "median", Unit::milliseconds},
                                {"min", "min", Unit::milliseconds, Role::detail},
                                {"note", "note", Unit::plain, Role::remark}},
                    .rows = {{"torch.matmul"s, "0"s, 2.0, 1.0, Cell()},
                             {"torch.matmul"s, "1"s, 4.0, 3.0, "the clock was slowed by heat"s},
                             {"torch.addmm"s, "0"s, 6.0, 5.0, Cell()},
                             {"torch.addmm"s, "1"s, 8.0, 7.0, Cell()}}};
  EXPECT_EQ(fitted(table, 40),
            "op            id   median      min\n"
            "torch.matmul  0   2.00 ms  1.00 ms\n"
            "torch.matmul  1   4.00 ms  3.00 ms\n"
            "    note: the clock was slowed by heat\n"
            "torch.addmm   0   6.00 ms  5.00 ms\n"
            "torch.addmm   1   8.00 ms  7.00 ms\n");
  EXPECT_THAT(fitted(table, 30),
              testing::StartsWith("id   median      min\ntorch.matmul\n0   2.00 ms  1.00 ms\n"));
  EXPECT_THAT(fitted(table, 19),
              testing::HasSubstr("torch.addmm\n0   6.00 ms\n1   8.00 ms\nNo room for: min."));
}

TEST(FittedTable, AVerdictStaysInItsRowEvenIfAllShareIt) {
  const Table table{
      .columns = {{"id", "id"}, {"pass", "pass"}, {"check", "check", Unit::plain, Role::verdict}},
      .rows = {{"0"s, "backward"s, "mismatch"s}, {"1"s, "backward"s, "mismatch"s}}};
  EXPECT_EQ(fitted(table, 80), "All rows: pass: backward\nid  check\n0   mismatch\n1   mismatch\n");
}

TEST(FittedTable, ARemarkThatAllShareGoesUnderTheTable) {
  const Table table{.columns = {{"op_name", "op"},
                                {"id", "id"},
                                {"check", "check", Unit::plain, Role::verdict},
                                {"warning", "warning", Unit::plain, Role::remark}},
                    .rows = {{"mm"s, "0"s, "passed"s, "drift"s}, {"mm"s, "1"s, "passed"s, "drift"s}}};
  EXPECT_EQ(fitted(table, 80),
            "All rows: mm\nid  check\n0   passed\n1   passed\n    warning, in all rows: drift\n");
  EXPECT_EQ(fitted({.columns = table.columns, .rows = {table.rows[0]}}, 20),
            "mm\nid  check   warning\n0   passed  drift\n");
}

TEST(FittedTable, AnOperatorsNameIsNeverSplit) {
  const Table table{.columns = {{"op_name", "op"}, {"text", "text"}},
                    .rows = {{"aten::gelu_backward"s, "one two three four five"s}, {"aten::mm"s, "six"s}}};
  EXPECT_THAT(fitted(table, 36), testing::HasSubstr("\naten::gelu_backward  one two three\n"));
  EXPECT_THAT(fitted(table, 30), testing::HasSubstr("\naten::gelu_backward\none two three four five\n"));
}

TEST(FittedTable, ALongNameStaysInItsRowIfAnExtraCanGo) {
  const std::string name(30, 'x');
  const Table table{.columns = {{"op_name", "op"}, {"n", "n"}, {"rate", "rate", Unit::plain, Role::extra}},
                    .rows = {{name, 1.0, 2.0}, {"mm"s, 3.0, 4.0}}};
  EXPECT_THAT(fitted(table, 33), testing::HasSubstr(name + "  1\n"));
  EXPECT_THAT(fitted(table, 32), testing::HasSubstr(name + "\n1     2\n"));
}

TEST(CaseLabels, AxesThatTwoCasesShareNameNeither) {
  Table table{.columns = {{"op_name", "op"}, {"arguments", "arguments"}, {"axis.N"}},
              .rows = {{"mm"s, "a[1]"s}, {"mm"s, "b[1]"s}, {"mm"s, "a[2]"s}, {"add"s, "a[1]"s}}};
  for (const std::int64_t size : {1, 1, 2, 1}) table.sparse.push_back({{"axis.N", size}});
  EXPECT_EQ(fitted(table, 80), "op   case\nmm   a[1]\nmm   b[1]\nmm   a[2]\nadd  N=1\n");
}

}  // namespace
}  // namespace opbench::report
