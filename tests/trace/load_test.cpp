#include "trace/read/load.h"

#include <gmock/gmock.h>

#include "trace/read/values.h"

namespace opbench::trace {
namespace {

Trace loaded(std::string_view text) {
  std::optional<Trace> result;
  for_each_trace(Member{"t.json", false, [&] { return std::exchange(text, {}); }}, {},
                 [&](Trace trace) { result = std::move(trace); });
  return std::move(*result);
}

constexpr std::string_view flat_header = R"({"schema": "1.0.0", "nodes": [)";
constexpr std::string_view flat_node =
    R"j({"name": "aten::f", "id": 4, "parent": 2, "tid": 1, "op_schema": "aten::f(Tensor[] a, Scalar b, str c) -> ()",
     "inputs": [[[5,6,2,6,8],[7,0,0,0,0]],-inf,"say "hi""], "input_shapes": [[[2,3],[]],[],[]],
     "input_types": ["GenericList[Tensor(long int),Tensor(nullptr (uninitialized))]","Double","String"],
     "outputs": [], "output_shapes": [], "output_types": []})j";

TEST(Load, ReadsTheValuesOfTheOldestSchema) {
  const auto trace =
      std::get<ExecutionTrace>(loaded(std::string(flat_header).append(flat_node) + "]}").content);
  const Values inputs = inputs_of(trace, trace.nodes.at(0));
  ASSERT_EQ(tensors_in(inputs).size(), 1);
  const Tensor& tensor = *tensors_in(inputs)[0];
  EXPECT_EQ(tensor.dtype, "int64");
  EXPECT_EQ(tensor.offset, 2);
  EXPECT_EQ(tensor.known_stride(), (Sizes{3, 1}));
  EXPECT_EQ(*inputs.at(1).as<double>(), -std::numeric_limits<double>::infinity());
  EXPECT_EQ(*inputs.at(2).as<std::string>(), "say \"hi\"");
}

TEST(Load, KeepsTheWholeNodesBeforeAnyCut) {
  const std::string second = R"(, {"name": "a "b" c", "id": 9, "parent": 4, "inputs": [1.5,"x"]})";
  for (std::size_t size = 0; size <= second.size(); ++size) {
    const Trace trace = loaded(std::string(flat_header).append(flat_node) + second.substr(0, size));
    EXPECT_EQ(std::get<ExecutionTrace>(trace.content).nodes.size(), size == second.size() ? 2 : 1) << size;
  }
}

TEST(Load, BreaksTiesInWholeMicrosecondsByExternalId) {
  const auto timeline = std::get<Timeline>(loaded(R"({"traceEvents": [
    {"ph": "X", "cat": "cpu_op", "name": "child", "pid": 1, "tid": "1", "ts": 10, "dur": 5, "args": {"External id": 3}},
    {"ph": "X", "cat": "cpu_op", "name": "parent", "pid": 1, "tid": 1, "ts": 10, "dur": 5, "args": {"External id": 2}},
    {"ph": "X", "cat": "cpu_op", "name": "before", "pid": 1, "tid": 1, "ts": 10, "dur": 0, "args": {"External id": 1}},
    {"ph": "X", "cat": "cpu_op", "name": "after", "pid": 1, "tid": 1, "ts": 15, "dur": 0, "args": {"External id": 4}}]})")
                                               .content);
  std::vector<std::string> seen;
  seen.reserve(timeline.spans.size());
  for (const Span& span : timeline.spans) {
    seen.push_back(timeline.name_of(span) + " in " + std::to_string(span.parent) + " self " +
                   std::to_string(span.self.count()));
  }
  EXPECT_THAT(seen, testing::ElementsAre("before in -1 self 0", "parent in -1 self 0", "child in 1 self 5000",
                                         "after in -1 self 0"));
}

TEST(Ranks, HoldWhatTheListNames) {
  const Ranks ranks("0, 4-6");
  EXPECT_TRUE(ranks.holds(5));
  EXPECT_FALSE(ranks.holds(3));
  EXPECT_EQ(ranks.first_missing({0, 4, 6}), 5);
  for (const char* bad : {"", "a", "3-1", "1,,2", "-1"}) EXPECT_THROW(Ranks{bad}, InputError) << bad;
}

}  // namespace
}  // namespace opbench::trace
