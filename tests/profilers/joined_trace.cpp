#include "profilers/traces/joined_trace.h"

#include <gtest/gtest.h>

#include <sstream>
#include <utility>
#include <vector>

#include "trace/read/load.h"

namespace opbench::profilers {
namespace {

Json node(int id, const std::string& name, std::uint64_t parent, int record, int tensor = 0) {
  Json side = Json::parse(R"({"values": [], "types": []})"), attributes;
  if (tensor != 0) {
    side["values"] = Json::array({Json::array({Json::array({tensor, tensor + 1, 0, 4, 4, "cpu"})})});
    side["types"] = Json::array({"GenericList[Tensor(float)]"});
  }
  for (const auto& [key, value] : {std::pair("rf_id", record), {"fw_parent", 0}, {"tid", 1}})
    attributes.push_back({{"name", key}, {"value", value}});
  return {{"id", id},       {"name", name},    {"ctrl_deps", parent},
          {"inputs", side}, {"outputs", side}, {"attrs", attributes}};
}

template <typename Content>
Content loaded(const Json& file) {
  const std::string text = to_line(file);
  std::string_view unread = text;
  Content content;
  trace::for_each_trace(trace::Member{.name = "part", .blocks = [&] { return std::exchange(unread, {}); }},
                        {.keep_json = true, .keep_kineto_json = true},
                        [&](trace::Trace trace) { content = std::get<Content>(std::move(trace.content)); });
  return content;
}

/// One case as a fresh worker records it, with the broken parents that a sparse input leaves.
Json execution_part(const std::string& op) {
  return {{"pid", 7},
          {"finish_ts", 9},
          {"nodes",
           Json::array(
               {node(2, "[pytorch|profiler|execution_trace|thread]", 1, 0), node(7, op + "::inner", 6, 5),
                node(6, op, 0, 4, 9), node(8, op + "::after", UINT64_MAX, 6),
                node(5, "[param|" + op + "|0|measure|forward]", 2, 3), node(4, "[param|" + op + "|0]", 3, 2),
                node(3, "[param|cpu]", 2, 1), node(1, "root", 1, 0)})}};
}

Json kineto_part(int pid, int start) {
  const Json ids{{"Record function id", 4}, {"External id", 2}, {"correlation", 3}};
  return {
      {"baseTimeNanoseconds", 0},
      {"traceEvents", Json::array({{{"ph", "M"}, {"name", "process_name"}, {"pid", pid}, {"tid", 0}},
                                   {{"ph", "X"}, {"name", "window"}, {"pid", "Spans"}},
                                   {{"ph", "X"},
                                    {"cat", "user_annotation"},
                                    {"name", "[param|cpu]"},
                                    {"pid", pid},
                                    {"ts", start},
                                    {"dur", 5}},
                                   {{"ph", "X"}, {"name", "op"}, {"pid", pid}, {"tid", pid}, {"args", ids}},
                                   {{"ph", "f"}, {"cat", "ac2g"}, {"id", 3}, {"pid", 0}}})}};
}

}  // namespace

TEST(JoinedTraces, ReadAsOneRecordingAfterAWorkerRestart) {
  std::stringstream execution_text, kineto_text;
  IdShift records;
  JoinedExecutionTrace execution(execution_text, records);
  JoinedKinetoTrace kineto(kineto_text, records);
  execution.add(loaded<trace::ExecutionTrace>(execution_part("a")));
  kineto.add(loaded<trace::Timeline>(kineto_part(7, 100)), 7);
  records.restart();
  execution.add(loaded<trace::ExecutionTrace>(execution_part("b")));
  kineto.add(loaded<trace::Timeline>(kineto_part(8, 200)), 8);
  execution.finish();
  kineto.finish();

  const Json nodes = Json::parse(execution_text)["nodes"];
  std::map<std::int64_t, std::string> names;
  std::map<std::string, Json> by_name;
  for (const Json& one : nodes) by_name[names[one["id"]] = one["name"]] = one;
  ASSERT_EQ(nodes.size(), 13);
  ASSERT_EQ(names.size(), 13);
  std::vector<std::string> ancestors;
  for (std::int64_t id = by_name["b::inner"]["ctrl_deps"]; id != 1; id = by_name[names.at(id)]["ctrl_deps"])
    ancestors.push_back(names.at(id));
  EXPECT_EQ(ancestors,
            (std::vector<std::string>{"b", "[param|b|0|measure|forward]", "[param|b|0]", "[param|cpu]",
                                      "[pytorch|profiler|execution_trace|thread]"}));
  EXPECT_EQ(by_name["b::after"]["ctrl_deps"], by_name["b"]["ctrl_deps"]);
  EXPECT_EQ(to_line(by_name["b"]["inputs"]["values"]), R"([[[18,19,0,4,4,"cpu"]]])");

  const Json events = Json::parse(kineto_text)["traceEvents"];
  ASSERT_EQ(events.size(), 6);
  EXPECT_EQ(
      to_line(events[3]),
      R"({"ph":"X","name":"op","pid":7,"tid":7,"args":{"Record function id":10,"External id":4,"correlation":6}})");
  EXPECT_EQ(by_name["b"]["attrs"][0]["value"], 10);
  EXPECT_EQ(events[4]["id"], 6);
  EXPECT_EQ(events[5]["dur"], 105);
}

}  // namespace opbench::profilers
