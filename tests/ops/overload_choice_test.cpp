#include <gmock/gmock.h>

#include "tests/ops/inline_case.h"
#include "tests/spec/config_text.h"

namespace opbench::ops {
namespace {

using testing::AllOf, testing::ElementsAre, testing::HasSubstr;

const std::string square = "float32[4,4]";

TEST(OverloadChoice, IsPythons) {
  const std::vector<std::pair<Words, std::string>> expected = {
      {{"torch.add", square, square}, "aten::add.Tensor"},
      {{"torch.add", square, "2"}, "aten::add.Tensor"},
      {{"torch.add", square, square, "out=" + square}, "aten::add.out"},
      {{"torch.add_", square, square}, "aten::add_.Tensor"},
      {{"torch.pow", square, "2"}, "aten::pow.Tensor_Scalar"},
      {{"torch.pow", "2", square}, "aten::pow.Scalar"},
      {{"torch.max", square}, "aten::max"},
      {{"torch.max", square, "1"}, "aten::max.dim"},
      {{"torch.max", square, square}, "aten::max.other"},
      {{"torch.max", square, "1", "out=[float32[4],int64[4]]"}, "aten::max.dim_max"},
      {{"torch.sum", "input=" + square, "axis=1", "keepdims=true"}, "aten::sum.dim_IntList"},
      {{"torch.div", square, square, "rounding_mode=floor"}, "aten::div.Tensor_mode"},
      {{"torch.split", square, "2"}, "aten::split.Tensor"},
      {{"torch.split", square, "[1,3]"}, "aten::split.sizes"},
      {{"torch.Tensor.view", square, "2", "8"}, "aten::view"},
      {{"torch.Tensor.view", square, "4"}, "aten::view"},
      {{"torch.Tensor.view", square, "int32"}, "aten::view.dtype"},
      {{"torch.Tensor.where", square, "bool[4,4]", square}, "aten::where.self"},
      {{"torch.Tensor.to", square, "bf16"}, "aten::to.dtype"},
      {{"torch.Tensor.half", square}, "aten::to.dtype"},
      {{"torch.Tensor.__matmul__", square, square}, "aten::matmul"},
      {{"torch.linalg.vector_norm", square}, "aten::linalg_vector_norm"},
      {{"torch.fft.rfft", square}, "aten::fft_rfft"},
      {{"torch.special.erfcx", square}, "aten::special_erfcx"},
      {{"aten::add.Scalar", square, "2"}, "aten::add.Scalar"},
      {{"aten::add", square, square, "3"}, "aten::add.Tensor"},
      {{"aten::softmax", square, "-1"}, "aten::softmax.int"},
      {{"torch.ops.aten.mm.default", square, square}, "aten::mm"},
      {{"aten.mul.Tensor", square, square}, "aten::mul.Tensor"},
      {{"torch.nn.functional.relu", square, "inplace=true"}, "aten::relu_"},
      {{"torch.nn.functional.conv1d", square, "float32[4,4,1]", "padding=same"}, "aten::conv1d.padding"},
  };
  for (const auto& [words, name] : expected) {
    EXPECT_EQ(built(words).dispatcher_name, name) << testing::PrintToString(words);
  }
}

TEST(OverloadChoice, ListsEachCandidateAndWhyItDoesNotFit) {
  EXPECT_THAT(refusal_of({"torch.mm", square, "2"}),
              AllOf(HasSubstr("aten::mm(Tensor self, Tensor mat2) -> Tensor"), HasSubstr("aten::mm.out("),
                    HasSubstr("\"mat2\" must be Tensor, not an integer.")));
}

TEST(OverloadChoice, NamesTheMistake) {
  const std::vector<std::pair<Words, std::string>> expected = {
      {{"torch.matmull", square}, "Did you mean \"torch.matmul\"?"},
      {{"torch.nn.Conv2D"}, "Did you mean \"torch.nn.Conv2d\"?"},
      {{"aten::add.Tenser", square, square}, "aten::add.Tensor"},
      {{"torch.sum", square, "1", "keepdm=true"}, "Did you mean \"keepdim\"?"},
      {{"torch.sum", square, "dtype=flaot16"}, "Did you mean \"float16\"?"},
      {{"torch.sum", square, "dtype=999"}, "\"dtype\" must be"},
      {{"torch.softmax", square}, "\"dim\" is missing"},
      {{"torch.softmax", square, "1", "dim=1"}, "\"dim\" is given twice"},
      {{"torch.add", square, square, "3"}, "at most 2 positional arguments"},
      {{"torch.relu(3)", square}, "only build argument is its schema"},
      {{"torch.nn.Linear(4)", square}, "\"out_features\" is missing"},
      {{"torch.nn.Linear(4, 4, dtype=flot)", square}, "unknown dtype"},
      {{"torch.nn.Conv2d(3, 8, 3, groups=0)", square}, "\"groups\" must divide"},
      {{"torch.nn.MSELoss(reduction=avg)", square, square}, "none, mean, sum"},
      {{"torch.nn.MultiheadAttention(10, 4)", square}, "multiple of \"num_heads\""},
      {{"torch.abs", "int64[4]{fill=zipf}"}, "give the Zipf fill a count"},
      {{"torch.abs", "int8[300]{fill=range}"}, "int8 cannot hold the value 299"},
      {{"pytorch.model.torchscript(absent.pt)", square}, "no model file"},
  };
  for (const auto& [words, message] : expected) EXPECT_THAT(refusal_of(words), HasSubstr(message));
}

TEST(OverloadChoice, LeavesABadShapeToTheCall) {
  const auto workload = built({"torch.mm", "float32[2,3]", "float32[2,3]"});
  EXPECT_THROW(outputs_of(workload), c10::Error);
}

Workload with_schema(const std::string& name, const std::string& schema, const std::string& args) {
  const auto config = R"({")" + name + R"(": {"config": [{"build": [{"args": [")" + schema + R"("]}],
      "input": [{"args": [{"type": "tensor", "dtype": "float", "shape": [2, 3]}, )" +
                      args + "]}]}]}}";
  return make_workload(spec::sweep_of_text(config).cases()().value(), {});
}

TEST(OverloadChoice, ReadsArgumentsByTheNamesOfAnOlderSchema) {
  const auto workload = with_schema(
      "aten::sum", "aten::sum.dim_IntList(Tensor self, bool keepdim, int[1] dim) -> Tensor", "true, 1");
  EXPECT_THAT(outputs_of(workload)[0].sizes(), ElementsAre(2, 1));
  EXPECT_EQ(
      with_schema("aten::softmax", "aten::softmax.gone(Tensor self, int dim) -> Tensor", "1").dispatcher_name,
      "aten::softmax.int");
  EXPECT_THROW(with_schema("aten::sum", "aten::mean(Tensor self) -> Tensor", "1"), InputError);
}

TEST(OverloadChoice, ANumberDoesNotPromoteTheTensorItMeets) {
  EXPECT_EQ(outputs_of(built({"torch.mul", "float16[]", "2.5"}))[0].scalar_type(), c10::kHalf);
}

TEST(OverloadChoice, TakesAnIntegerAsPeopleWriteIt) {
  EXPECT_THAT(outputs_of(built({"torch.reshape", square, "[2.0,'8']"}))[0].sizes(), ElementsAre(2, 8));
}

}  // namespace
}  // namespace opbench::ops
