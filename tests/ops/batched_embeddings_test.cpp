#include <gmock/gmock.h>

#include "tests/ops/inline_case.h"

namespace opbench::ops {
namespace {

/// Two tables of one row, so each lookup hits that row: 3 bags of 4.
Workload tables_with(const std::string& optimizer) {
  return built(
      {"SplitTableBatchedEmbeddingBagsCodegen(2, 1, [2,5], 0, false, fp32, optimizer=" + optimizer + ")", "3",
       "4"});
}

double first_step_of(const std::string& optimizer) {
  const auto workload = tables_with(optimizer);
  const auto before = workload.state[0].detach().clone();
  outputs_of(workload)[0].sum().backward();
  return before.sub(workload.state[0]).mean().item<double>();
}

TEST(BatchedEmbeddings, JoinsThePooledRowsOfEachTable) {
  const auto workload = tables_with("exact_sgd");
  const auto output = outputs_of(workload)[0];
  EXPECT_THAT(output.sizes(), testing::ElementsAre(3, 7));
  EXPECT_TRUE(output.narrow(1, 2, 5).allclose(workload.state[1].mul(4).expand({3, 5})));
  EXPECT_THAT(workload.implementation, testing::HasSubstr("not FBGEMM"));
}

TEST(BatchedEmbeddings, BackwardUpdatesTheTable) {
  EXPECT_NEAR(first_step_of("exact_sgd"), 0.01 * 12, 1e-6);
  // Adagrad's first step is the learning rate, whatever the gradient.
  EXPECT_NEAR(first_step_of("exact_adagrad"), 0.01, 1e-6);
  EXPECT_NEAR(first_step_of("exact_row_wise_adagrad"), 0.01, 1e-6);
  EXPECT_EQ(first_step_of("none"), 0);
}

TEST(BatchedEmbeddings, WeightDecayFollowsFbgemm) {
  const auto after = [](const std::string& optimizer, int mode) {
    const auto workload =
        tables_with(optimizer + ", lr=0.5, weight_decay=900, weight_decay_mode=" + std::to_string(mode));
    const auto before = workload.state[0].detach().clone();
    outputs_of(workload)[0].sum().backward();
    return std::pair(before, workload.state[0].detach());
  };
  // The row's gradient is 12 in each element.
  const auto [start, with_l2] = after("exact_row_wise_adagrad", 1);
  const double multiplier = 0.5 / start.mul(900).add(12).square().mean().sqrt().item<double>();
  EXPECT_TRUE(with_l2.allclose(start.mul(1 - multiplier * 900).sub(multiplier * 12)));
  EXPECT_TRUE(after("exact_row_wise_adagrad", 2).second.allclose(start.mul(1 - 0.5 * 900).sub(0.5)));
  EXPECT_TRUE(after("exact_row_wise_adagrad", 0).second.allclose(start.sub(0.5)));
  EXPECT_TRUE(after("exact_adagrad", 2).second.allclose(start.sub(0.5)));
}

}  // namespace
}  // namespace opbench::ops
