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

TEST(Header, FactsOfOtherNamesAndTypesAreKeptAndNotRead) {
  const Json line = Json::parse(R"({"run_options": {}, "sys_info": {"hostname": "old", "pid": "7", "cwd": "/",
                                    "device_name": null, "pytorch_version": "1.13"}})");
  const Header header = header_from(line);
  EXPECT_EQ(header.sys_info.hostname, "old");
  EXPECT_EQ(header.sys_info.libtorch_version, "1.13");
  EXPECT_EQ(header.sys_info.device_name, "");
  EXPECT_EQ(line_of(header), line);
}

TEST(Header, AFollowUpsUnknownOptionIsKeptAndTellsItApart) {
  const Json later = Json::parse(R"({"ulps": 2, "rtol": 0.5})");
  const auto options = with({{"follow_ups", {{"check", later}}}}).options.follow_ups.at("check");
  EXPECT_EQ(options.rtol, 0.5);
  EXPECT_FALSE(options == FollowUpOptions{.rtol = 0.5});
  EXPECT_EQ(Json(options), later);
}

}  // namespace
}  // namespace opbench::results
