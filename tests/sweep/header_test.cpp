#include "results/header.h"

#include <gmock/gmock.h>

namespace opbench::results {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

Header with(const Json& options) { return header_from({{"run_options", options}, {"format_version", 1}}); }

TEST(Header, EverySwitchAndNumberOfAWorkerOrACaseIsASetting) {
  const RunOptions defaults;
  Json all = defaults.setup;
  all.update(defaults.settings);
  for (const auto& [name, value] : all.items()) {
    if (!value.is_boolean() && !value.is_number()) continue;
    const Json other = value.is_boolean() ? Json(!value.get<bool>()) : Json(value.get<int>() + 1);
    EXPECT_THAT(differences(with(all), with({{name, other}})), ElementsAre(StartsWith(name + ": ")));
  }
}

TEST(Header, ShardsOnOtherGpusAreAlike) {
  EXPECT_THAT(differences(with({{"device", "cuda:0"}, {"shard", "0/2"}, {"pin", {0}}}),
                          with({{"device", "cuda:1"}, {"shard", "1/2"}, {"pin", {4}}, {"timeout", 9}})),
              ElementsAre());
}

TEST(Header, AGpuRunThatNamesNoFlushWrote) {
  const Header released = with({{"device", "cuda:0"}});
  EXPECT_THAT(differences(released, with({{"device", "cuda:0"}, {"flush", "read"}})),
              ElementsAre("flush: write and read"));
  EXPECT_THAT(differences(released, with({{"device", "cuda:0"}, {"flush", "write"}})), ElementsAre());
}

}  // namespace
}  // namespace opbench::results
