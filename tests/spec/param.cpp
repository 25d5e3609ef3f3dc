#include <filesystem>
#include <fstream>

#include "spec/case/key.h"
#include "tests/spec/cases.h"

namespace opbench::spec {

TEST(Param, IdsEchoesAndKeysMatchItsOwnExpansion) {
  const std::filesystem::path folder = "../shared/param";
  if (!exists(folder)) GTEST_SKIP() << "../shared is absent";
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder / "expected")) {
    const auto next = Sweep({.files = {folder / "configs" / file.path().stem().concat(".json")}}).cases();
    std::ifstream rows(file.path());
    KeyMaker keys;
    for (std::string line; std::getline(rows, line);) {
      const Json row = Json::parse(line);
      const Case one = next().value();
      EXPECT_EQ(to_line({{"op_name", one.op_name}, {"id", one.id}, {"config", one.config}}), to_line(row));
      EXPECT_EQ(one.key, keys.next(row["op_name"], row["config"]));
    }
    EXPECT_FALSE(next()) << file;
    ++files;
  }
  EXPECT_GT(files, 0);
}

TEST(Param, ArgsVaryMoreSlowlyThanKwargsAndFieldsGoInFileOrder) {
  EXPECT_EQ(listing(with_ranges(R"({
    "kwargs": {"k": {"type": "bool", "value": [true, false], "__range__": ["value"]}},
    "args": [{"type": "tensor", "shape": [[1, 3, 2]], "dtype": ["int", "long"], "__range__": ["dtype", "shape"]}]})")),
            (Texts{"0|0|0_0 int32[1], k=true", "0|0|0_1 int32[1], k=false", "0|0|0_2 int64[1], k=true",
                   "0|0|0_3 int64[1], k=false", "0|0|0_4 int32[3], k=true", "0|0|0_5 int32[3], k=false",
                   "0|0|0_6 int64[3], k=true", "0|0|0_7 int64[3], k=false"}));
}

TEST(Param, MacrosReachIntoListsAndKwargsAndAreNeverEchoed) {
  const auto cases = cases_of(with_ranges(R"({"args": [
      {"type": "tensor", "dtype": "float", "shape": [2, [5, 6]], "__range__": ["shape"]},
      {"type": "tuple", "__range__": ["value"], "value": [{"type": "int", "value": [7, 7], "__range__": ["value"]}]}],
    "kwargs": {"out": {"type": "tensor", "dtype": "float", "shape": [-1], "__copy__": [{"shape": [0, [0, -1]]}]}}})"));
  ASSERT_EQ(cases.size(), 2);
  EXPECT_EQ(describe(cases[1].config), "float32[2,6], [7], out=float32[6]");
  EXPECT_THAT(to_line(cases[1].config), testing::Not(HasSubstr("__")));
}

TEST(Param, ACaseEchoesItsEntryWithTheMacrosFilledIn) {
  const auto cases = cases_of(with_ranges(R"({"args": [
      {"name": "a", "type": "tensor", "dtype": "float", "shape": [[2, 4, 2], 3], "__range__": ["shape"]},
      {"type": "tensor", "dtype": "float", "shape": [3, -1], "__copy__": [{"shape": [1, [0, 0]]}]}]})"));
  ASSERT_EQ(cases.size(), 2);
  EXPECT_EQ(cases[1].id, "0|0|0_1");
  EXPECT_EQ(to_line(cases[1].config),
            R"({"build":null,"input":{"args":[{"name":"a","type":"tensor","dtype":"float","shape":[4,3]},)"
            R"({"type":"tensor","dtype":"float","shape":[3,4]}]}})");
}

TEST(Param, EachBuildHasItsOwnNumber) {
  const std::string config =
      R"("config": [{"input": [{"args": [8]}, {"args": [9]}], "build": [{"args": [1]}, {"args": [2]}]}]}})";
  EXPECT_EQ(listing(R"({"op": {)" + config),
            (Texts{"0|0|0 (1) 8", "0|0|1 (1) 9", "0|1|0 (2) 8", "0|1|1 (2) 9"}));
  EXPECT_EQ(listing(R"({"op": {"build_iterator": "RangeConfigIterator", )" + config).back(), "0|1_0|1 (2) 9");
}

TEST(Param, EmbeddingTablesWeaveTheBuildIntoTheInput) {
  const std::string start = R"({"SplitTableBatchedEmbeddingBagsCodegen": {"config": [{"input": [{"args": [
    {"type": "int", "value": [32, 64, 32], "__range__": ["value"]},
    {"type": "int", "value": [[5, 6], [7, 8]], "__list__": ["value"]}]}], "build": [{"args": )";
  const auto lines = listing(start + R"([2, [10, 20], [4, 8], 0, true, "fp16"]}]}]}})");
  ASSERT_EQ(lines.size(), 4);
  EXPECT_EQ(lines[2],
            R"(0|0|0_2 (2, [10,20], [4,8], 0, true, "fp16") 2, [10,20], [4,8], 64, [5,6], true, "fp16")");
  EXPECT_THAT(error_of(start + "[2]}]}]}}"),
              HasSubstr("build/0: the build's \"args\" must begin: num_tables"));
}

TEST(Param, BadMacrosAreRefused) {
  const auto shape = [](const std::string& sizes, const std::string& more = "") {
    return tensor_with(R"("dtype": "float", "__range__": ["shape"], "shape": )" + sizes + more);
  };
  const auto error = [](const std::string& argument) {
    return error_of(with_ranges(R"({"args": [)" + argument + "]}"));
  };
  EXPECT_THAT(error_of(with_args(shape("[[1, 2]]"))),
              HasSubstr(R"(needs "input_iterator": "RangeConfigIterator")"));
  EXPECT_THAT(error(shape("[[4, 2]]")), HasSubstr("shape/0: the range [4,2] is empty"));
  EXPECT_THAT(error(shape("[[1, 2, 0]]")), HasSubstr("shape/0/2: expected 1 or more"));
  EXPECT_THAT(error(shape("[[1]]")), HasSubstr("a range is [min, max]"));
  EXPECT_THAT(error(shape("[-1]")), HasSubstr("shape/0: expected 0 or more, found -1"));
  EXPECT_THAT(error(shape("[1]", R"(, "__copy__": [{"shape": [0, [3, 0]]}])")),
              HasSubstr("args has no item 3"));
  EXPECT_THAT(error(shape("[1]", R"(, "__copy__": [{"shape": [1, [0, 0]]}])")),
              HasSubstr("shape has no item 1"));
  EXPECT_THAT(error(R"({"type": "float", "value": [0, 1], "__range__": ["value"]})"),
              HasSubstr("real numbers"));
  EXPECT_THAT(error_of(R"({"op": {"input_iterator": "RangeIterator", "config": []}})"),
              HasSubstr("\"RangeIterator\""));
}

}  // namespace opbench::spec
