#include "report/tables/table.h"

#include <gtest/gtest.h>

#include <limits>
#include <sstream>

#include "report/tables/cell_text.h"

namespace opbench::report {
namespace {

using namespace std::string_literals;

Table timings() {
  return {.columns = {{"name", "op"}, {"key", ""}, {"median_ms", "median", Unit::milliseconds}},
          .rows = {{"加法"s, "k1"s, 0.00125}, {"a|b"s, "k2"s, Cell()}}};
}

std::string written(Format format, const Table& table = timings()) {
  std::ostringstream out;
  write(out, table, format);
  return out.str();
}

TEST(Table, ForPeopleIsAlignedAndInUnits) {
  EXPECT_EQ(written(Format::table),
            "op     median\n"
            "加法  1.25 µs\n"
            "a|b\n");
  EXPECT_EQ(written(Format::markdown),
            "| op   |  median |\n"
            "| ---- | ------: |\n"
            "| 加法 | 1.25 µs |\n"
            "| a\\|b |         |\n");
}

TEST(Table, ForProgramsHasEveryColumnExactly) {
  EXPECT_EQ(written(Format::csv), "name,key,median_ms\n加法,k1,0.00125\na|b,k2,\n");
  EXPECT_EQ(written(Format::json),
            "[\n{\"name\": \"加法\", \"key\": \"k1\", \"median_ms\": 0.00125},\n"
            "{\"name\": \"a|b\", \"key\": \"k2\", \"median_ms\": null}\n]\n");
  EXPECT_EQ(written(Format::json, {.columns = timings().columns}), "[]\n");
}

TEST(Table, OneRecordIsAListOfFields) {
  std::ostringstream out;
  write_record(out, timings(), Format::table);
  EXPECT_EQ(out.str(), "op      加法\nmedian  1.25 µs\n");
}

TEST(CellText, CsvHoldsNoFormula) {
  EXPECT_EQ(csv_field("=SUM(\"A\")"s), "\"'=SUM(\"\"A\"\")\"");
  EXPECT_EQ(csv_field(" @x"s), "\"' @x\"");
  EXPECT_EQ(csv_field("a,b\n"s), "\"a,b\n\"");
  EXPECT_EQ(csv_field(-1.5), "-1.5");
}

TEST(CellText, MarkdownHoldsNoMarkup) {
  EXPECT_EQ(markdown_escaped("<b>[x](y) add_ max_pool"), "\\<b\\>\\[x\\](y) add\\_ max_pool");
}

TEST(CellText, TerminalGetsNoControlCharacters) {
  EXPECT_EQ(readable("a\x1b[2J\nb\xc2\x9b"s, Unit::plain), "a [2J b ");
}

TEST(CellText, JsonStaysValid) {
  EXPECT_EQ(json_value(std::numeric_limits<double>::infinity()), "null");
  EXPECT_EQ(json_value("\"\xff\n"s), "\"\\\"\xef\xbf\xbd\\n\"");
}

}  // namespace
}  // namespace opbench::report
