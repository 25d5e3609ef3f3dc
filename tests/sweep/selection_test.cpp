#include "sweep/selection.h"

#include <gmock/gmock.h>

#include <set>

#include "tests/spec/config_text.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::sweep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

spec::Sweep sweep_of_sizes(int last) {
  const auto entry = text::concat(R"({"config": [{"axes": {"N": {"range": [1, )", last, R"(]}},
      "input": [{"args": [{"type": "tensor", "dtype": "float", "shape": ["$N"]}]}]}]})");
  return spec::sweep_of_text(text::concat(R"({"torch.relu": )", entry, R"(, "torch.exp": )", entry, '}'));
}

std::vector<std::string> ids_of(const Selection& selection, int last = 3) {
  const auto chosen = choose(sweep_of_sizes(last), selection);
  std::vector<std::string> ids;
  for (const auto next = chosen.cases(); const auto c = next();) ids.push_back(full_id(*c));
  EXPECT_EQ(chosen.size, ids.size());
  return ids;
}

}  // namespace

TEST(Selection, StartsAtOneIdAndStopsBeforeTheOther) {
  EXPECT_THAT(ids_of({.first_id = "torch.relu|2|0|0", .stop_id = "torch.exp|1|0|0"}),
              ElementsAre("torch.relu|2|0|0", "torch.exp|0|0|0"));
}

TEST(Selection, RefusesIdsThatDoNotNameOneCase) {
  EXPECT_THAT([] { ids_of({.first_id = "1|0|0"}); }, ThrowsMessage<InputError>(HasSubstr("ambiguous")));
  EXPECT_THAT([] { ids_of({.first_id = "torch.epx|1|0|0"}); },
              ThrowsMessage<InputError>(HasSubstr("The nearest is \"torch.exp|1|0|0\"")));
  EXPECT_THAT([] { ids_of({.first_id = "torch.exp|1|0|0", .stop_id = "torch.relu|0|0|0"}); },
              ThrowsMessage<InputError>(HasSubstr("comes before")));
}

TEST(Selection, FiltersByNameArgumentsAndAxes) {
  EXPECT_THAT(ids_of({.filter = "exp.*N=2$"}), ElementsAre("torch.exp|1|0|0"));
  EXPECT_THAT(ids_of({.filter = R"(float32\[\d\d\])"}, 10),
              ElementsAre("torch.relu|9|0|0", "torch.exp|9|0|0"));
  EXPECT_THAT([] { ids_of({.filter = "conv"}); }, ThrowsMessage<InputError>(HasSubstr("matches no case")));
}

TEST(Shard, SplitsEvenlyWithNoGapAndNoOverlap) {
  for (const std::uint64_t count : {2, 7, 16}) {
    std::multiset<std::string> all;
    for (std::uint64_t index = 0; index < count; ++index) {
      const auto ids = ids_of({.shard = {index, count}}, 400);
      EXPECT_NEAR(static_cast<double>(ids.size() * count) / 800, 1, 0.5);
      all.insert(ids.begin(), ids.end());
    }
    EXPECT_EQ(all.size(), 800);
    EXPECT_EQ(std::set(all.begin(), all.end()).size(), 800);
  }
}

TEST(Shard, RefusesAnythingButIOverN) {
  EXPECT_EQ(Shard::parse("3/4").index, 3);
  for (const char* text : {"4/4", "0/0", "-1/4", "1", "1/2/3", "a/4", "1/4x", ""})
    EXPECT_THROW(Shard::parse(text), InputError) << text;
}

}  // namespace opbench::sweep
