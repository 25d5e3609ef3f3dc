#include <gmock/gmock.h>
#include <torch/library.h>

#include "tests/ops/inline_case.h"

namespace opbench::ops {
namespace {

/// What each call of _cudnn_rnn_flatten_weight was given: the number of weights, then its other arguments.
std::vector<std::vector<std::int64_t>> flattened;

at::Tensor note_flattening(at::TensorList weights, std::int64_t per_layer, std::int64_t input,
                           std::int64_t mode, std::int64_t hidden, std::int64_t projection,
                           std::int64_t layers, bool batch_first, bool bidirectional) {
  flattened.push_back(
      {std::ssize(weights), per_layer, input, mode, hidden, projection, layers, batch_first, bidirectional});
  return weights[0];
}

// The expected values are those that RNNBase.flatten_parameters passes.
TEST(Recurrent, FlattensItsWeightsOnceWhereCudnnWouldRunIt) {
  built({"torch.nn.LSTM(3, 4)", "float32[6,5,3]"});
  torch::Library on_cpu(torch::Library::IMPL, "aten", c10::DispatchKey::CPU, __FILE__, __LINE__);
  on_cpu.impl("_cudnn_rnn_flatten_weight", note_flattening);
  torch::Library anywhere(torch::Library::IMPL, "aten", c10::DispatchKey::CompositeImplicitAutograd, __FILE__,
                          __LINE__);
  anywhere.impl("_use_cudnn_rnn_flatten_weight", [] { return true; });
  built({"torch.nn.LSTM(3, 4)", "float32[6,5,3]"});
  EXPECT_THAT(flattened, testing::IsEmpty());

  on_cpu.impl("cudnn_is_acceptable", [](const at::Tensor& /*weight*/) { return true; });
  built({"torch.nn.LSTM(3, 4, 2, bidirectional=true, proj_size=2)", "float32[6,5,3]"});
  built({"torch.nn.GRU(3, 4, bias=false, batch_first=true)", "float32[6,5,3]"});
  built({"torch.nn.RNN(3, 4, 3, relu)", "float32[6,5,3]"});
  built({"torch.nn.RNN(3, 4)", "float32[6,5,3]"});
  built({"torch.nn.LSTMCell(3, 4)", "float32[5,3]"});
  EXPECT_EQ(flattened, (decltype(flattened){{20, 5, 3, 2, 4, 2, 2, 0, 1},
                                            {2, 2, 3, 3, 4, 0, 1, 1, 0},
                                            {12, 4, 3, 0, 4, 0, 3, 0, 0},
                                            {4, 4, 3, 1, 4, 0, 1, 0, 0}}));
}

}  // namespace
}  // namespace opbench::ops
