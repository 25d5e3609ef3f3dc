#include <fstream>

#include "os/scratch_folder.h"
#include "spec/syntax/bounds.h"
#include "tests/spec/cases.h"

namespace opbench::spec {
namespace {

std::string echo_of(const std::string& text) {
  const Case one = cases_of(text).at(0);
  return one.key + to_line(one.config) + to_line(one.axes);
}

template <typename Unit>
std::string wide(const std::basic_string<Unit>& text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : text) {
    for (std::size_t i = 0; i < sizeof unit; ++i)
      bytes += static_cast<char>(unit >> 8 * (big_endian ? sizeof unit - 1 - i : i));
  }
  return bytes;
}

}  // namespace

TEST(Files, AnyEncodingGivesTheSameCase) {
  const std::string clean = with_args("\"\u00B5\U0001F600\"");
  const std::u16string text =
      u"{\"op\": {\"config\": [{\"input\": [{\"args\": [\"\u00B5\U0001F600\"]}]}]}}\r\n";
  const std::u32string whole = U"{\"op\": {\"config\": [{\"input\": [{\"args\": [\"\u00B5\U0001F600\"]}]}]}}";
  for (const auto& saved : {"\xEF\xBB\xBF" + clean, wide(u"\uFEFF" + text, false),
                            wide(u"\uFEFF" + text, true), wide(text, false), wide(text, true),
                            wide(whole, false), wide(whole, true), wide(U"\uFEFF" + whole, false),
                            wide(U"\uFEFF" + whole, true), with_args(R"("\u00b5\ud83d\ude00")")}) {
    EXPECT_EQ(echo_of(saved), echo_of(clean));
  }
  EXPECT_EQ(echo_of(with_args("\"\xB5s\"")), echo_of(with_args("\"\u00B5s\"")));
  EXPECT_EQ(echo_of(with_args("\"a\tb\\\"\\/\"")), echo_of(with_args(R"("a\u0009b\u0022/")")));
}

TEST(Files, LooseSpellingGivesTheSameCase) {
  EXPECT_EQ(
      echo_of("// one\r\n{\"$schema\": \"x\", \"_todo\": {}, # two\r\"op\": {\"comment\": \"a\", "
              "\"comment\": \"$b\", /* three */"
              R"("config": [{"description": 1, "axes": {"K": [8.0], "comment": "$x"}, "input": [{"args": [
                      {"type": "Tensor", "dtype": "BFloat16", "shape": [64.0, "64", 6.4e1, "$K",],}, {"type": "int", "value": "3"}, True,
                    ],},],},],},})"),
      echo_of(with_args(
          R"({"type": "tensor", "dtype": "bfloat16", "shape": [64, 64, 64, "$K"]}, {"type": "int", "value": 3}, true)",
          R"("axes": {"K": [8]},)")));
}

TEST(Files, ARepeatedOperatorKeepsBothAndNumbersGoOnAcrossFiles) {
  const os::ScratchFolder folder;
  const std::string file = folder.path() / "c.json";
  std::ofstream(file)
      << R"({"a": {"config": [{"input": [{"args": [1]}]}]}, "_c10d::b": {"config": [{"input": [{}]}]},
                             "a": {"config": [{"input": [{"args": [2]}]}]}})";
  const Sweep sweep({.files = {file, file}});
  EXPECT_EQ(listing(sweep), (Texts{"0|0|0 1", "0|0|0 ", "1|0|0 2", "2|0|0 1", "1|0|0 ", "3|0|0 2"}));
  EXPECT_EQ(cases_of(sweep)[2].origin, file + ":2: a/config/0/input/0");
  EXPECT_EQ(cases_of(sweep)[2].directory, folder.path());
}

TEST(Files, AnErrorGivesTheLineThePathAndAFix) {
  EXPECT_EQ(error_of(with_args("1,\r\n/*\n*/" + tensor_with("\"shape\": [],\n\"dtype\": \"flaot16\""))),
            R"(c.json:4: op/config/0/input/0/args/1: unknown dtype "flaot16". Did you mean "float16"?)");
  for (const auto& [text, error] : std::vector<std::pair<std::string, std::string>>{
           {" \n", "c.json:2: the config is empty"},
           {"[]", "keys are operator names"},
           {"{}", "names no operator"},
           {"{\"op\": {\n\"config\": [", "c.json:2: expected a value, found the end of the file"},
           {"{'op': 1}", "plain double quotes"},
           {"{\"op\n", "no closing quote"},
           {"{\"op\\", "no closing quote"},
           {with_args(R"("C:\data")"), "Write a backslash as"},
           {with_args("1") + std::string("\0 more", 6), "more text follows"},
           {"{/*", "no closing */"},
           {with_args("1 2"), "expected a comma"},
           {with_args("1") + "}", "more text follows"},
           {with_args(R"({"type": "int", "value": 1, "value": 2})"), "given twice"},
           {with_args(std::string(100, '[')), "limit of 64 levels"},
           {R"({"op": {"configs": []}})", R"(Did you mean "config"?)"},
           {R"({"op": {"input": []}})", R"(belongs in an item of the "config" list)"},
           {R"({"op": {"config": []}})", "nothing to run"},
           {R"({"op": {"config": [{"input": []}]}})", "nothing to run"},
           {R"({"op": {"config": [{"input": [{"arg": []}]}]}})", R"(Did you mean "args"?)"},
           {R"({"op": {"config": [{"input": [{"count": -1}]}]}})", "count: expected 0 or more"},
           {with_args("", R"("__note__": 1,)"), "unknown key"}}) {
    EXPECT_THAT(error_of(text), HasSubstr(error));
  }
}

TEST(Files, OtherKindsAreNamed) {
  EXPECT_THAT(error_of("{\"run_options\": {}}\n{\"op_name\": \"a\"}\n"), HasSubstr("it is a result file"));
  EXPECT_THAT(error_of(R"({"schemaVersion": 1, "traceEvents": []})"), HasSubstr("it is a Kineto trace"));
  EXPECT_THAT(error_of("\x1F\x8B\x08"), HasSubstr("it is a compressed file"));
  const std::string trace = R"({"schema": "1.1.1", "nodes": [])";
  EXPECT_THAT(error_of(trace + "}"), HasSubstr("opbench trace extract"));
  EXPECT_THAT(error_of(trace + std::string(max_file_bytes, ' ')), HasSubstr("opbench trace extract"));
  EXPECT_THAT(error_of(std::string(max_file_bytes + 1, ' ')), HasSubstr("limit of 64 MiB"));
}

TEST(Files, OneThatCannotBeReadIsNamed) {
  EXPECT_THAT(error_from([] { Sweep({.files = {"schema/config.schema.jsno"}}); }),
              HasSubstr(R"(Did you mean "config.schema.json"?)"));
  EXPECT_THAT(error_from([] { Sweep({.files = {"schema"}}); }), HasSubstr("schema is a folder"));
  EXPECT_THAT(error_from([] { Sweep({.files = {"-", "-"}}); }), HasSubstr("only once"));
}

}  // namespace opbench::spec
