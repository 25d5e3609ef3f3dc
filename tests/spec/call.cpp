#include "spec/case/notation.h"
#include "tests/spec/cases.h"

namespace opbench::spec {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// One argument in canonical form, after the trip through JSON that a request to the worker takes.
std::string canonical(const std::string& argument) {
  const Calls calls = parse_calls(Json::parse(to_line(cases_of(with_args(argument)).at(0).config)));
  const std::string text = canonical_text("", calls.build, calls.input);
  return text.substr(3, text.size() - 4);
}

}  // namespace

TEST(Arguments, ScalarsAndLists) {
  for (
      const auto& [argument, text] : Pairs{
          {R"(-1, 2.0, true, null, "tanh", [1, [2.5]])", R"(-1, 2.0, true, none, "tanh", [1,[2.5]])"},
          {R"({"type": "int", "value": 2.5})", "2.5"},
          {R"({"type": "long", "value": 9223372036854775807})", "9223372036854775807"},
          {R"({"type": "int", "value": [3, 3]})", "[3,3]"},
          {R"({"type": "float", "value": 1})", "1.0"},
          {R"({"type": "double", "value": 0.1})", "0.10000000000000001"},
          {R"({"type": "float", "value": "-inf"}, {"type": "float", "value": NaN}, [Infinity])",
           "-inf, nan, [inf]"},
          {R"({"type": "complex", "value": [1, "inf"]})", "complex(1.0,inf)"},
          {R"({"type": "int", "value_range": [0, 9]}, {"type": "float", "value_range": [0, 1]})",
           "random(0,9), random(0.0,1.0)"},
          {R"({"type": "str"}, {"type": "str", "value": "$HOME"}, {"type": "none"})", R"("", "$HOME", none)"},
          {R"({"type": "device", "value": "cpu"}, {"type": "dtype", "value": "torch.Long"})",
           R"(device("cpu"), "int64")"},
          {R"({"type": "layout", "value": "torch.strided"}, {"type": "memory_format", "value": "Channels_Last"})",
           R"("strided", "channels_last")"},
          {R"({"type": "tuple", "value": [1, {"type": "bool", "value": false}]})", "[1,false]"}}) {
    EXPECT_EQ(canonical(argument), text);
  }
}

TEST(Arguments, TensorFields) {
  for (const auto& [fields, text] :
       Pairs{{R"("stride": [1, 2], "storage_offset": 3, "requires_grad": false)",
              "{stride=[1,2],storage_offset=3,requires_grad=false}"},
             {R"("layout": "sparse_csr", "density": 0.5, "device": "cpu")", "{sparse_csr=0.5,cpu}"},
             {R"("layout": "strided", "memory_format": "contiguous", "storage_offset": 0, "fill": "default")",
              ""},
             {R"("value_range": [-1, 1])", "{uniform(-1.0,1.0)}"},
             {R"("fill": {"type": "uniform", "low": -1})", "{uniform(-1.0,1.0)}"},
             {R"("fill": "normal")", "{normal(0.0,1.0)}"},
             {R"("fill": {"type": "normal", "mean": -2, "std": 3})", "{normal(-2.0,3.0)}"},
             {R"("fill": "ones")", "{constant(1.0)}"},
             {R"("fill": -Infinity)", "{constant(-inf)}"},
             {R"("fill": {"type": "range", "start": 5, "step": -1})", "{range(5.0,-1.0)}"},
             {R"("fill": {"type": "zipf", "count": 7})", "{zipf(1.0,7)}"},
             {R"("fill": "offsets")", "{offsets(none)}"},
             {R"("fill": "permutation")", "{permutation}"},
             {R"("fill": "mask")", "{mask(0.5)}"},
             {R"("fill": {"type": "mask", "density": 0.25})", "{mask(0.25)}"},
             {R"("values": [[1, 2], [3, 4]])", "{values([1.0,2.0,3.0,4.0])}"},
             {R"("values": [1, 2, 3, 4])", "{values([1.0,2.0,3.0,4.0])}"},
             {R"("file": "c.json")", R"({file("c.json")})"}}) {
    EXPECT_EQ(canonical(tensor_with(R"("dtype": "float", "shape": [2, 2], )" + fields)),
              "float32[2,2]" + text);
  }
  EXPECT_EQ(canonical(tensor_with(R"("dtype": "int", "values": [[1], [2]])")), "int32[2,1]{values([1,2])}");
  EXPECT_EQ(canonical(tensor_with(R"("dtype": "bool", "values": true)")), "bool[]{values([1])}");
  EXPECT_EQ(
      canonical(tensor_with(R"("dtype": "Half", "shape": [1, 2, 3, 4], "memory_format": "channels_last")")),
      "float16[1,2,3,4]{channels_last}");
}

TEST(Arguments, NoTensorFieldIsIgnored) {
  for (const auto& [fields, error] :
       Pairs{{R"("strides": [1, 2])", R"(strides: unknown key "strides". Did you mean "stride"?)"},
             {R"("stride": [1])", "one stride for each"},
             {R"("stride": [1, -2])", "stride/1: expected 0 or more"},
             {R"("memory_format": "channels_last")", "needs 4 dimensions"},
             {R"("density": 0.5)", "needs a sparse"},
             {R"("layout": "sparse_coo", "stride": [1, 2])", "a sparse tensor has no stride"},
             {R"("layout": "sparse_coo", "density": 2)", "between 0 and 1"},
             {R"("device": "cuda:1")", "Choose from: cpu, default"},
             {R"("requires_grad": true)", "can have no gradient"},
             {R"("value_range": [0, 256])", "uint8 cannot hold 256"},
             {R"("value_range": [0, 0.5])", "expected a whole number"},
             {R"("value_range": [5, 1])", "the lower first"},
             {R"("value_range": [0, 1], "fill": 1)", "Keep one"},
             {R"("fill": "normal")", "needs a floating dtype"},
             {R"("fill": {"type": "zipf", "alpha": 2})", R"(unknown key "alpha")"},
             {R"("fill": {"type": "mask", "density": 30})", "density is from 0 to 1"},
             {R"("values": [[1, 2], [3]])", "values/1: the shape needs 2 values here, and there are 1"},
             {R"("file": "absent.npy")", "there is no file"}}) {
    EXPECT_THAT(error_of(with_args(tensor_with(R"("dtype": "uint8", "shape": [2, 2], )" + fields))),
                HasSubstr(error));
  }
}

TEST(Arguments, BadOnesAreRefused) {
  for (const auto& [argument, error] :
       Pairs{{R"({"type": "tenser"})", R"(Did you mean "tensor"?)"},
             {R"({"tpye": "int"})", R"(Did you mean "type"?)"},
             {R"({"dtype": "float", "shape": [1]})", R"(Add "type": "tensor")"},
             {R"({"type": "int"})", R"("value" is missing)"},
             {R"({"type": "int", "value": "many"})", "expected a number"},
             {"9223372036854775808", "within 64 bits"},
             {R"({"type": "none", "value": 1})", "takes no value"},
             {R"({"type": "bool", "value": 2})", "true or false"},
             {tensor_with(R"("dtype": "float", "shape": [1.5])"), "expected a whole number"},
             {tensor_with(R"("dtype": "float", "shape": [4294967296, 4294967296])"),
              "cannot fit in any memory"}}) {
    EXPECT_THAT(error_of(with_args(argument)), HasSubstr(error));
  }
}

}  // namespace opbench::spec
