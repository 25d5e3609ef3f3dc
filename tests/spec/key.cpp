#include "spec/case/key.h"

#include <set>

#include "tests/spec/cases.h"

namespace opbench::spec {
namespace {

std::string key_of(const std::string& config) {
  return KeyMaker().next("torch.softmax", Json::parse(config));
}

}  // namespace

TEST(Key, IsTheDocumentedOneHoweverTheCallIsSpelt) {
  EXPECT_EQ(
      key_of(
          R"({"build": null, "input": {"args": [{"type": "tensor", "dtype": "float32", "shape": [64, 256]}], "kwargs": {"dim": -1}}})"),
      "7ed85b2dfc93c02a-0");
  EXPECT_EQ(key_of(R"({"build": {"args": [], "kwargs": {}}, "input": {
      "kwargs": {"comment": "x", "dim": {"type": "long", "value": -1, "__range__": ["value"]}},
      "args": [{"name": "x", "shape": [64, 256], "dtype": "float", "type": "tensor"}]}})"),
            "7ed85b2dfc93c02a-0");
  EXPECT_EQ(key_of(R"({"input": {"kwargs": {"a": 1, "b": 2}}})"),
            key_of(R"({"input": {"kwargs": {"b": 2, "a": 1}}})"));
}

TEST(Key, TellsApartCallsThatLookAlike) {
  std::set<std::string> keys;
  for (const std::string args :
       {"1", "1.0", "true", "\"1\"", "[1]", "1, 1", "[1, 1]", "11", "[[1], 1]", "\"1, 1\"", "null", ""}) {
    EXPECT_TRUE(keys.insert(key_of(R"({"input": {"args": [)" + args + "]}}")).second) << args;
    EXPECT_TRUE(
        keys.insert(key_of(R"({"build": {"args": [0, )" + (args.empty() ? "0" : args) + "]}}")).second)
        << args;
  }
}

TEST(Key, NumbersIdenticalCases) {
  KeyMaker keys;
  for (int round = 0; round < 3; ++round) {
    for (int op = 0; op < 500; ++op)
      EXPECT_EQ(keys.next(std::to_string(op), nullptr).substr(16), "-" + std::to_string(round));
  }
}

TEST(Key, ExistsForRowsThatOpbenchWouldRefuse) {
  const std::string odd = R"({"input": {"args": [{"type": "tensor", "dtype": "quux", "shape": )";
  EXPECT_NE(key_of(odd + "[1]}]}}"), key_of(odd + "[2]}]}}"));
  EXPECT_THAT(describe(Json::parse(odd + "[1]}]}}")), HasSubstr("quux"));
}

}  // namespace opbench::spec
