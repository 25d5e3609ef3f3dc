#include "cases.h"
#include "spec/expand/command_line.h"
#include "spec/expand/problems.h"

namespace opbench::spec {
namespace {

using testing::ElementsAre;

std::string with_variants(const std::string& variants, const std::string& beside_input = "") {
  return R"({"op": {"variants": )" + variants + R"(, "config": [{)" + beside_input +
         R"("input": [{"args": [1]}]}]}})";
}

/// Each case as "ID NAME OP SETTINGS".
Texts ways_of(const std::string& text, const Sources& flags = {}) {
  Texts lines;
  for (const Case& c : cases_of(sweep_of_text(text, flags)))
    lines.push_back(c.id + ' ' + (c.variant ? c.variant->name : "-") + ' ' + c.op_name + ' ' +
                    describe(c.settings));
  return lines;
}

std::string flag_error(const Sources& flags, const std::string& text = with_args("1")) {
  return error_from([&] { sweep_of_text(text, flags); });
}

TEST(Variants, FollowTheirBaselineAndOverrideItsSettings) {
  const auto text =
      with_variants(R"({"a": "other", "comment": "no variant", "b": {"settings": {"threads": "$T * 2"}}})",
                    R"("axes": {"T": [1, 3]}, "settings": {"threads": "$T", "mkldnn": false}, )");
  EXPECT_THAT(ways_of(text),
              ElementsAre("0|0|0 - op threads=1 mkldnn=false", "0|0|0 a other threads=1 mkldnn=false",
                          "0|0|0 b op threads=2 mkldnn=false", "1|0|0 - op threads=3 mkldnn=false",
                          "1|0|0 a other threads=3 mkldnn=false", "1|0|0 b op threads=6 mkldnn=false"));
}

TEST(Variants, LeaveTheirBaselinesKeyAloneAndHaveTheirOwn) {
  const auto cases = cases_of(with_variants(R"({"a": "op", "b": "op"})"));
  EXPECT_EQ(cases[0].key, cases_of(with_args("1"))[0].key);
  EXPECT_EQ(cases[2].key, cases_of(with_variants(R"({"b": "op"})"))[1].key);
  EXPECT_NE(cases[2].key, cases_of(with_variants(R"({"b": "other"})"))[1].key);
  EXPECT_NE(cases[1].key, cases[2].key);
  EXPECT_EQ(cases[1].variant->baseline_key, cases[0].key);
}

TEST(Variants, OnTheCommandLine) {
  const Sources flags{.variants = {"fast = k.py:f", "ns::op", "lambda x, k=2: {x}", "g=lambda x: f(x, k=1)",
                                   "lambdas=a.py:b", "amp={autocast=bf16, threads=2}",
                                   "c=k.py:f{compile=true}", "dir/a=b.py:f"}};
  EXPECT_THAT(ways_of(with_args("1"), flags),
              ElementsAre("0|0|0 - op ", "0|0|0 fast k.py:f ", "0|0|0 ns::op ns::op ",
                          "0|0|0 lambda x, k=2: {x} lambda x, k=2: {x} ", "0|0|0 g lambda x: f(x, k=1) ",
                          "0|0|0 lambdas a.py:b ", "0|0|0 amp op threads=2 autocast=bfloat16",
                          "0|0|0 c k.py:f compile=true", "0|0|0 dir/a=b.py:f dir/a=b.py:f "));
}

TEST(Problems, HaveTheSizesThatTheirTopLevelAssigns) {
  const std::string source = R"("""
in_docstring = the rows, and a lone " too
"""
a = b = 4  # in_comment = 1
c: int = 2; d = "in_string = \", e"
(f, g) = dict(
in_call=1), 2
def get_inputs(in_default=1):
    local = 3
h = 5)";
  std::vector<AxisOverride> axes;
  for (const char* name : {"in_docstring", "a", "b", "in_comment", "c", "d", "in_string", "e", "f", "g",
                           "in_call", "in_default", "local", "h"})
    axes.push_back(parse_axis_override(name + std::string("=1")));
  const Json config = problem_config("p.py", source, axes)["p.py"]["config"][0];
  std::string sizes;
  for (const auto& axis : config["axes"].items()) sizes += axis.key();
  EXPECT_EQ(sizes, "abcdfgh");
}

TEST(Variants, MistakesAreNamed) {
  EXPECT_THAT(error_of(with_variants(R"({"baseline": "x"})")), HasSubstr("op/variants/baseline"));
  EXPECT_THAT(error_of(with_variants(R"({"a": {"opp": "x"}})")), HasSubstr(R"(Did you mean "op"?)"));
  EXPECT_THAT(error_of(with_variants(R"({"a": 1})")), HasSubstr("a variant is an operator's name"));
  EXPECT_THAT(error_of(with_variants(R"({"a": "x", "a": "y"})")), HasSubstr("twice"));
  EXPECT_THAT(error_of(with_variants(R"(["a"])")), HasSubstr("expected an object"));
  EXPECT_THAT(error_of(with_args("1", R"("variants": {}, )")), HasSubstr("belongs beside"));
  EXPECT_THAT(flag_error({.variants = {"a=x"}}, with_variants(R"({"a": "y"})")), HasSubstr("already"));
  EXPECT_THAT(flag_error({.variants = {"compile=true"}}), HasSubstr("write --variant '{compile=true}'"));
  EXPECT_THAT(flag_error({.variants = {"a="}}), HasSubstr("--variant a=: the variant's operator is empty"));
  EXPECT_THAT(flag_error({.variants = {"a={thread=1}"}}),
              HasSubstr(R"(--variant a={thread=1}: unknown setting)"));
}

TEST(Settings, AreSweptInsideTheAxesAndReplaceTheConfigs) {
  const auto text = with_args("1", R"("axes": {"N": [1, 2]}, "settings": {"threads": 8, "sdpa": "math"}, )");
  EXPECT_THAT(ways_of(text, {.settings = {"threads=pow2:1..2", "autocast=off"}}),
              ElementsAre("0|0|0 - op threads=1 autocast=false sdpa=math",
                          "1|0|0 - op threads=2 autocast=false sdpa=math",
                          "2|0|0 - op threads=1 autocast=false sdpa=math",
                          "3|0|0 - op threads=2 autocast=false sdpa=math"));
}

TEST(Settings, AreInTheKeyByTheirMeaning) {
  const auto key_with = [](const std::string& settings) {
    return cases_of(with_args("1", R"("settings": )" + settings + ", "))[0].key;
  };
  EXPECT_EQ(key_with(R"({"threads": null})"), cases_of(with_args("1"))[0].key);
  EXPECT_NE(key_with(R"({"threads": 1})"), key_with("{}"));
  EXPECT_NE(key_with(R"({"threads": 1})"), key_with(R"({"threads": 2})"));
  EXPECT_EQ(
      key_with(R"({"threads": 2, "autocast": "bfloat16", "compile": true, "sdpa": "flash", "tf32": false})"),
      key_with(
          R"({"tf32": "Off", "sdpa": "FLASH_ATTENTION", "compile": "default", "autocast": "torch.bfloat16", "threads": "2"})"));
}

TEST(Settings, MistakesAreNamed) {
  EXPECT_THAT(error_of(with_args("1", R"("axes": {"T": [1, 0]}, "settings": {"threads": "$T"}, )")),
              HasSubstr("c.json:1: op/config/0/settings/threads: expected 1 or more, found 0. (With T=0.)"));
  EXPECT_THAT(error_of(with_args("1", R"("settings": {"tf_32": true}, )")),
              HasSubstr(R"(Did you mean "tf32"?)"));
  EXPECT_THAT(error_of(with_args("1", R"("settings": {"threads": [1, 2]}, )")), HasSubstr("found [1,2]"));
  EXPECT_THAT(error_of(with_args("1", R"("settings": ["threads"], )")), HasSubstr("expected an object"));
  EXPECT_THAT(flag_error({.settings = {"mkldnn=maybe"}}),
              HasSubstr("--set mkldnn=maybe: expected true or false"));
  EXPECT_THAT(flag_error({.settings = {"threads="}}), HasSubstr("empty"));
  EXPECT_THAT(flag_error({.settings = {"threads=1..99999999999"}}), HasSubstr("at most 4096"));
  EXPECT_THAT(flag_error({.settings = {"threads=1", "threads=2"}}), HasSubstr("given twice"));
  EXPECT_THAT(flag_error({.settings = {"threads=1"}},
                         with_args("1", R"("axes": {"T": [2]}, "settings": {"threads": "$T"}, )")),
              HasSubstr("Use --axis T="));
}

}  // namespace
}  // namespace opbench::spec
