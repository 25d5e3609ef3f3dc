#include <gmock/gmock.h>

#include <cmath>

#include "runtime/inputs/dtype.h"
#include "runtime/inputs/random.h"
#include "spec/case/dtype.h"
#include "tests/ops/inline_case.h"

namespace opbench::ops {
namespace {

using testing::ElementsAre, testing::HasSubstr;

double least(const at::Tensor& tensor) { return tensor.min().item<double>(); }
double greatest(const at::Tensor& tensor) { return tensor.max().item<double>(); }

std::vector<double> elements_of(const at::Tensor& tensor) {
  const auto flat = tensor.to(c10::kDouble).contiguous();
  return {flat.data_ptr<double>(), flat.data_ptr<double>() + flat.numel()};
}

TEST(Random, IsSplitMix64) { EXPECT_EQ(inputs::Random(1234567).next(), 6457827717110365317U); }

TEST(Random, ZipfHasItsWeights) {
  for (const double exponent : {0.0, 0.5, 1.0, 2.0}) {
    constexpr int count = 5, draws = 40'000;
    inputs::Random random(1);
    std::vector<double> shares(count);
    for (int i = 0; i < draws; ++i) shares.at(random.zipf(count, exponent)) += 1.0 / draws;
    double total = 0;
    for (int k = 1; k <= count; ++k) total += std::pow(k, -exponent);
    for (int k = 1; k <= count; ++k) EXPECT_NEAR(shares[k - 1], std::pow(k, -exponent) / total, 0.01);
  }
}

TEST(Inputs, HaveEveryDtypeThatAConfigCanName) {
  for (const auto& spelling : spec::dtype_spellings()) {
    const std::string name(spec::find_dtype(spelling)->name);
    if (!c10::getStringToDtypeMap().contains(name)) continue;
    EXPECT_EQ(made(name + "[3,2]").scalar_type(), inputs::dtype_named(name)) << name;
  }
}

TEST(Inputs, DefaultToParamsRanges) {
  const auto integers = made("int32[2000]");
  EXPECT_EQ(least(integers), -10);
  EXPECT_EQ(greatest(integers), 9);
  EXPECT_EQ(least(made("uint8[2000]")), 0);
  EXPECT_NEAR(made("bool[2000]").sum().item<double>(), 1000, 100);
  const auto coarse = made("bfloat16[20000]");
  EXPECT_GT(least(coarse), 0);
  EXPECT_EQ(greatest(coarse), 1 - 1.0 / 256);
}

TEST(Inputs, FollowTheirFill) {
  EXPECT_THAT(elements_of(made("int64[2,2]{fill=range}")), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(elements_of(made("float16[2]{fill=1.5}")), ElementsAre(1.5, 1.5));
  EXPECT_THAT(elements_of(made("float32[2,2]{values=[1,2,3,4],stride=[1,2]}")), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(made("int64[]{fill=9007199254740993}").item<std::int64_t>(), 9007199254740993);
  const auto ranged = made("int16[500]{value_range=[3,5]}");
  EXPECT_EQ(least(ranged), 3);
  EXPECT_EQ(greatest(ranged), 5);
  const auto normal = made("float32[40000]{fill=normal}");
  EXPECT_NEAR(normal.mean().item<double>(), 0, 0.02);
  EXPECT_NEAR(normal.std().item<double>(), 1, 0.02);
}

TEST(Inputs, KeepTheirValuesInEveryLayout) {
  const auto plain = made("float32[2,3,4,5]");
  const auto last = made("float32[2,3,4,5]{memory_format=channels_last}");
  EXPECT_THAT(last.strides(), ElementsAre(60, 1, 15, 3));
  EXPECT_TRUE(last.equal(plain));
  const auto spaced = made("float32[2,3,4,5]{stride=[1,2,10,100],storage_offset=7}");
  EXPECT_THAT(spaced.strides(), ElementsAre(1, 2, 10, 100));
  EXPECT_EQ(spaced.storage_offset(), 7);
  EXPECT_TRUE(spaced.equal(plain));
  EXPECT_TRUE(spaced.is_leaf() && spaced.requires_grad());
}

TEST(Inputs, ABroadcastStoresOneRow) {
  EXPECT_EQ(made("float32[1000000000000,4]{stride=[0,1]}").storage().nbytes(), 16U);
}

TEST(Inputs, SparseOnesStoreTheirDensity) {
  const auto coo = made("float32[20,30]{layout=sparse_coo,density=0.25}").detach();
  const auto csr = made("float32[20,30]{layout=sparse_csr,density=0.25}").detach();
  EXPECT_EQ(coo.to_dense().count_nonzero().item<int>(), 150);
  EXPECT_EQ(csr.layout(), c10::kSparseCsr);
  EXPECT_TRUE(csr.to_dense().equal(coo.to_dense()));
}

TEST(Inputs, DependOnTheSeedAndDifferBetweenArguments) {
  EXPECT_TRUE(made("float32[8]", {.seed = 1}).equal(made("float32[8]", {.seed = 1})));
  EXPECT_FALSE(made("float32[8]", {.seed = 1}).equal(made("float32[8]", {.seed = 2})));
  const auto pair = tensors_in(built({"torch.add", "float32[8]", "float32[8]"}).arguments);
  EXPECT_FALSE(pair[0].equal(pair[1]));
  const Words dropout = {"torch.nn.Dropout", "float32[64]"};
  const auto first = outputs_of(built(dropout))[0];
  EXPECT_TRUE(outputs_of(built(dropout))[0].equal(first));
}

TEST(Inputs, AReferenceHasTheSameValuesInFloat64) {
  for (const Words& words : {Words{"torch.nn.Linear(4, 3)", "bfloat16[2,4]{stride=[1,2]}"},
                             Words{"torch.nn.TransformerEncoderLayer(4, 2, 8)", "bfloat16[2,1,4]"}}) {
    const auto all = [&](const BuildOptions& options) {
      auto workload = built(words, options);
      workload.arguments.emplace_back(workload.state);
      return tensors_in(workload.arguments);
    };
    const auto narrow = all({}), wide = all({.reference = true});
    ASSERT_EQ(narrow.size(), wide.size());
    for (std::size_t i = 0; i < narrow.size(); ++i) {
      EXPECT_EQ(narrow[i].scalar_type(), c10::kBFloat16);
      EXPECT_EQ(wide[i].scalar_type(), c10::kDouble);
      EXPECT_TRUE(narrow[i].to(c10::kDouble).equal(wide[i]));
    }
  }
}

TEST(Inputs, GoToTheDeviceUnlessKeptOnTheCpu) {
  const BuildOptions elsewhere{.device = c10::kMeta};
  const auto pair =
      tensors_in(built({"torch.add", "float32[4]", "float32[]{device=cpu}"}, elsewhere).arguments);
  EXPECT_TRUE(pair[0].is_meta());
  EXPECT_TRUE(pair[1].is_cpu());
  EXPECT_TRUE(outputs_of(built({"torch.zeros", "2", "3"}, elsewhere))[0].is_meta());
}

TEST(Inputs, ThatCannotFitAreRefusedBeforeTheyAreAllocated) {
  for (const auto* tensor : {"float32[1000000,1000000,100]", "float32[2,2]{stride=[100000000000000,1]}",
                             "float32[100000000,100000000]{layout=sparse_coo}"}) {
    EXPECT_THAT([&] { made(tensor); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("does not fit in memory")));
  }
}

TEST(Inputs, ThatFitOnlyOneAtATimeAreRefusedTogether) {
  std::string list = "[";
  for (int i = 0; i < 40'000; ++i) list += "float64[8000000],";
  EXPECT_THAT([&] { built({"torch.cat", list + "float64[1]]"}); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("input does not fit in memory")));
}

}  // namespace
}  // namespace opbench::ops
