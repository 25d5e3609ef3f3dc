#include <gmock/gmock.h>

#include "tests/ops/inline_case.h"

namespace opbench::ops {
namespace {

using testing::ElementsAre;

std::vector<bool> gradients_of(const Words& words, const BuildOptions& options = {}) {
  std::vector<bool> required;
  for (const auto& tensor : tensors_in(built(words, options).arguments))
    required.push_back(tensor.requires_grad());
  return required;
}

std::vector<std::int64_t> offsets_of(const std::string& offsets, const std::string& closed) {
  const auto workload =
      built({"torch.nn.EmbeddingBag(5, 2, include_last_offset=" + closed + ")", "int64[10]", offsets});
  const auto& tensor = workload.arguments[2].toTensor();
  return {tensor.data_ptr<std::int64_t>(), tensor.data_ptr<std::int64_t>() + tensor.numel()};
}

TEST(OperatorRules, IndicesSpanExactlyTheValidRange) {
  struct Expected {
    Words words;
    std::size_t tensor;
    int count;
  };
  const std::vector<Expected> all = {
      {{"torch.nn.Embedding(37, 2)", "int64[900]"}, 1, 37},
      {{"torch.nn.Embedding(5, 2)", "int32[900]{fill=zipf}"}, 1, 5},
      {{"torch.gather", "float32[900,3]", "-1", "int64[900,2]"}, 1, 3},
      {{"torch.Tensor.index_add_", "float32[4,2]", "0", "int64[900]", "float32[900,2]"}, 1, 4},
      {{"torch.take", "float32[4,5]", "int64[900]"}, 1, 20},
      {{"aten::index", "float32[2,3,40]", "[bool[2,3],int64[900,1]]"}, 2, 40},
      {{"aten::index", "float32[2,30]", "[None,int64[900]]"}, 1, 30},
      {{"torch.nn.CrossEntropyLoss", "float32[900,3]", "int64[900]"}, 1, 3},
      {{"torch.nn.functional.one_hot", "int64[900]", "4"}, 0, 4},
      {{"torch.nn.MaxUnpool2d(2)", "float32[300,2,2]", "int64[300,2,2]"}, 1, 16},
  };
  for (const auto& [words, tensor, count] : all) {
    const auto workload = built(words);
    const auto indices = tensors_in(workload.arguments)[tensor];
    EXPECT_EQ(indices.min().item<int>(), 0) << words[0];
    EXPECT_EQ(indices.max().item<int>(), count - 1) << words[0];
    EXPECT_NO_THROW(outputs_of(workload)) << words[0];
  }
}

TEST(OperatorRules, AGivenFillIsKept) {
  EXPECT_EQ(built({"torch.nn.Embedding(37, 2)", "int64[]{fill=99}"}).arguments[1].toTensor().item<int>(), 99);
}

TEST(OperatorRules, OffsetsDivideTheIndices) {
  EXPECT_THAT(offsets_of("int64[5]", "false"), ElementsAre(0, 2, 4, 6, 8));
  EXPECT_THAT(offsets_of("int64[3]", "false"), ElementsAre(0, 4, 7));
  EXPECT_THAT(offsets_of("int64[4]", "true"), ElementsAre(0, 4, 7, 10));
  const auto uneven = offsets_of("int64[6]{fill=offsets}", "true");
  EXPECT_TRUE(std::is_sorted(uneven.begin(), uneven.end()));
  EXPECT_EQ(uneven.front(), 0);
  EXPECT_EQ(uneven.back(), 10);
}

TEST(OperatorRules, SegmentsCoverTheirData) {
  for (const auto* segments : {"lengths=int64[3]", "offsets=int64[4]"}) {
    const auto sums = outputs_of(built({"torch.segment_reduce", "float32[10]{fill=1}", "sum", segments}))[0];
    EXPECT_THAT(c10::ArrayRef(sums.data_ptr<float>(), sums.numel()), ElementsAre(4, 3, 3));
  }
}

TEST(OperatorRules, CholeskyGetsAMatrixThatItCanFactor) {
  EXPECT_NO_THROW(outputs_of(built({"torch.linalg.cholesky", "complex64[2,50,50]"})));
}

TEST(OperatorRules, IntegersAreNotDividedByZero) {
  EXPECT_NO_THROW(outputs_of(built({"torch.remainder", "int32[900]", "int32[900]"})));
}

TEST(OperatorRules, GradientsAreRequiredWhereTheyDoNoHarm) {
  const std::string heads = "float32[1,1,4,4]", row = "float32[4]";
  EXPECT_THAT(gradients_of({"torch.mul", row, "int32[4]"}), ElementsAre(true, false));
  EXPECT_THAT(gradients_of({"torch.mul", row, row}, {.no_grad = true}), ElementsAre(false, false));
  EXPECT_THAT(gradients_of({"torch.nn.functional.scaled_dot_product_attention", heads, heads, heads, heads}),
              ElementsAre(true, true, true, false));
  EXPECT_THAT(gradients_of({"torch.nn.functional.batch_norm", "float32[2,4]", row, row, row}),
              ElementsAre(true, true, false, false));
  EXPECT_THAT(gradients_of({"torch.nn.functional.cross_entropy", "float32[2,4]", "int64[2]", row}),
              ElementsAre(true, false, false));
}

TEST(OperatorRules, InPlaceCallsRunWithAutogradOff) {
  const auto in_place = built({"torch.add_", "float32[4]", "float32[4]"});
  EXPECT_FALSE(in_place.grad_mode);
  ASSERT_EQ(in_place.mutated.size(), 1U);
  EXPECT_TRUE(in_place.mutated[0].is_same(in_place.arguments[0].toTensor()));
  EXPECT_EQ(built({"aten::_foreach_mul_", "[float32[4],float32[2]]", "2"}).mutated.size(), 2U);
  const auto out = built({"torch.exp", "float32[4]", "out=float32[0]"});
  EXPECT_FALSE(out.grad_mode);
  EXPECT_TRUE(out.mutated.empty());
}

TEST(OperatorRules, AChangeOfShapeDoesNotAddUp) {
  const auto workload = built({"torch.Tensor.unsqueeze_", "float32[4]", "0"});
  outputs_of(workload);
  EXPECT_THAT(outputs_of(workload)[0].sizes(), ElementsAre(1, 4));
}

TEST(OperatorRules, OnlyCallsThatDrawNumbersAreRandom) {
  const std::string heads = "float32[1,1,4,4]",
                    attention = "torch.nn.functional.scaled_dot_product_attention";
  EXPECT_TRUE(built({"torch.nn.Dropout", heads}).random);
  EXPECT_FALSE(built({"torch.nn.Dropout(training=false)", heads}).random);
  EXPECT_FALSE(built({attention, heads, heads, heads}).random);
  EXPECT_TRUE(built({attention, heads, heads, heads, "dropout_p=0.1"}).random);
  EXPECT_TRUE(built({"torch.empty_like", heads}).random);
}

}  // namespace
}  // namespace opbench::ops
