#include "profilers/explain/call_tree.h"

#include <gtest/gtest.h>

namespace opbench::profilers {

TEST(CallTree, TakesTheMedianCallAndGivesKernelsToTheirOperators) {
  const std::string label = "[param|op|0|0|0|measure|forward]";
  const protocol::Explanation explanation{
      .events = {{"gemm", {}, 90'000, 50'000, 7, 3, true},
                 {"aten::mm", {"float32[2,2]"}, 23'000, 4'000, 1, 3},
                 {"aten::t", {}, 21'000, 1'000, 1, 2},
                 {"aten::linear", {}, 21'000, 8'000, 1, 1},
                 {"aten::other_thread", {}, 22'000, 1'000, 2, 4},
                 {"aten::other_call", {}, 1'000, 1'000, 1, 5},
                 {label, {}, 0, 20'000, 1},
                 {label, {}, 20'000, 10'000, 1},
                 {label, {}, 40'000, 5'000, 1}},
      .stacks = {{"forward",
                  {{"aten::linear", {"top"}},
                   {"aten::t", {"libtorch_cpu.so+0x1", "at::native::linear"}},
                   {"aten::other", {"x"}}}}}};
  EXPECT_EQ(draw(call_tree(explanation, protocol::Pass::forward).value()),
            "     total       self\n"
            "   8.00 µs    3.00 µs  └─ aten::linear\n"
            "   1.00 µs    1.00 µs     ├─ aten::t\n"
            "                          │    at at::native::linear\n"
            "   4.00 µs    4.00 µs     └─ aten::mm(float32[2,2])\n"
            "   50.0 µs                   └─ [GPU] gemm\n");
  EXPECT_FALSE(call_tree(explanation, protocol::Pass::backward));
}

}  // namespace opbench::profilers
