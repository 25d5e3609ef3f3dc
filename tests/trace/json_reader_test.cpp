#include "trace/read/json_reader.h"

#include <gmock/gmock.h>

namespace opbench::trace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Runs each test with the text cut into blocks of one size, so that every token meets a boundary.
class JsonReaderTest : public testing::TestWithParam<std::size_t> {
 protected:
  JsonReader& open(std::string text) {
    text_ = std::move(text);
    at_ = 0;
    return reader_.emplace(
        [this] {
          const std::string_view block = std::string_view(text_).substr(at_, GetParam());
          at_ += block.size();
          return block;
        },
        "t.json");
  }

  std::string echoed(std::string text, bool loose = false) {
    JsonReader& json = open(std::move(text));
    std::string copy = json.echo([&] { json.skip(loose); });
    json.expect_end();
    return copy;
  }

  std::string error_of(std::string text) {
    try {
      return "no error: " + echoed(std::move(text));
    } catch (const InputError& error) {
      return error.what();
    }
  }

  /// The name of a node, written as PyTorch writes it: as it is.
  std::string label_in(const std::string& raw) {
    JsonReader& json = open(R"({"name": ")" + raw + R"(", "ctrl_deps": 3, "inputs": {}})");
    std::string name;
    json.object([&](std::string_view key) {
      if (key != "name") return json.skip();
      name = json.label("ctrl_deps");
    });
    return name;
  }

  std::vector<std::string> repairs() const { return reader_->repairs(); }

 private:
  std::string text_;
  std::size_t at_ = 0;
  std::optional<JsonReader> reader_;
};

INSTANTIATE_TEST_SUITE_P(Blocks, JsonReaderTest, testing::Values(1, 2, 7, 4096));

TEST_P(JsonReaderTest, ReadsSoundJsonWithNoRepair) {
  EXPECT_EQ(
      echoed("\xef\xbb\xbf { \"a\" : [1, -2.5e+3, true, null, {}, []],\r\n \"b\\n\": \"\\u00e9\\\"\" } "),
      "{\"a\":[1,-2.5e+3,true,null,{},[]],\"b\\n\":\"\xc3\xa9\\\"\"}");
  EXPECT_THAT(repairs(), ElementsAre());
}

TEST_P(JsonReaderTest, QuotesBareWords) {
  EXPECT_EQ(echoed("[0,\n inf,-inf,nan,-nan,N/A]"), R"([0,"inf","-inf","nan","-nan","N/A"])");
  EXPECT_THAT(repairs(), ElementsAre("t.json:2:2: repaired a bare inf, nan or N/A (5 in all)"));
}

TEST_P(JsonReaderTest, TakesBadlyEscapedTextAsItIs) {
  EXPECT_EQ(echoed("[\"C:\\data\\new\", \"a\tb\", \"\xff\"]"),
            "[\"C:\\\\data\\\\new\",\"a\\tb\",\"\xef\xbf\xbd\"]");
  EXPECT_THAT(repairs(), ElementsAre(HasSubstr("not escaped (3 in all)")));
}

TEST_P(JsonReaderTest, FindsTheEndOfAnUnescapedLabel) {
  for (const char* label : {R"(load "train" set)", R"("a", "b")", R"({"name": "x", "n": [1]})", R"(5", wide)",
                            R"(dir\)", "two\nlines", "\""}) {
    EXPECT_EQ(label_in(label), label);
    EXPECT_EQ(repairs().size(), 1) << label;
  }
}

TEST_P(JsonReaderTest, ALostQuoteIsNoLabel) {
  JsonReader& json = open(R"({"name": "a, "ctrl_deps": 3, "inputs": {}}, {"name": "b", "ctrl_deps": 3})");
  EXPECT_THROW(
      json.object([&](std::string_view key) { key == "name" ? void(json.label("ctrl_deps")) : json.skip(); }),
      InputError);
}

TEST_P(JsonReaderTest, PairsQuotesInsideLooseStrings) {
  EXPECT_EQ(echoed(R"(["[{"a": ["b"], "c": 1}]", "d"])", true), R"(["[{\"a\": [\"b\"], \"c\": 1}]","d"])");
}

TEST_P(JsonReaderTest, GivesThePositionOfOtherDamage) {
  EXPECT_THAT(error_of("[1,\n 2 3]"), HasSubstr("t.json:2:4: expected ',' or ']' at \"3]\" (byte 7)"));
  EXPECT_THAT(error_of("[1,]"), HasSubstr("t.json:1:4: expected a value"));
  EXPECT_THAT(error_of("[01]"), HasSubstr("t.json:1:2: expected a value"));
  EXPECT_THAT(error_of("[infinite]"), HasSubstr("t.json:1:2: expected a value"));
  EXPECT_THAT(error_of("{\"a\" 1}"), HasSubstr("t.json:1:6: expected ':'"));
  EXPECT_THAT(error_of("[] x"), HasSubstr("t.json:1:4: expected the end"));
  EXPECT_THAT(error_of(std::string(100, '[')), HasSubstr("nest more than 64 deep"));
}

TEST_P(JsonReaderTest, EveryPrefixIsCutShort) {
  const std::string text = R"({"a": [true, -1.5e3, "x\"y", inf], "b": {}})";
  for (std::size_t size = 0; size < text.size(); ++size)
    EXPECT_THROW(echoed(text.substr(0, size)), CutShort) << size;
}

TEST(Microseconds, AreReadExactly) {
  EXPECT_EQ(from_microseconds("1712345678901234.567")->count(), 1712345678901234567);
  EXPECT_EQ(from_microseconds("68.0")->count(), 68000);
  EXPECT_EQ(from_microseconds("257.84399999999994")->count(), 257844);
  EXPECT_EQ(from_microseconds("1e3")->count(), 1000000);
  EXPECT_EQ(from_microseconds("-1")->count(), -1000);
  for (const char* bad : {"", "x", "inf", "nan", "9223372036854775807"})
    EXPECT_FALSE(from_microseconds(bad)) << bad;
}

}  // namespace
}  // namespace opbench::trace
