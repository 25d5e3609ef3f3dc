#include "ops/torch_names/side_calls.h"

#include <ATen/ops/_cudnn_rnn_flatten_weight.h>
#include <ATen/ops/_use_cudnn_rnn_flatten_weight.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/broadcast_tensors.h>
#include <ATen/ops/cudnn_is_acceptable.h>
#include <ATen/ops/zeros.h>

#include <map>

#include "opbench/workload.h"

namespace opbench::ops::python {
namespace {

template <typename Change>
SideCalls before_main_call(const Change& change) {
  return [change](Workload& workload) {
    workload.call = [change, main = std::move(workload.call)](Stack& stack) {
      change(stack);
      main(stack);
    };
  };
}

at::Tensor zeros_as(const at::Tensor& tensor) { return at::zeros(tensor.sizes(), tensor.options()); }

}  // namespace

SideCalls add_batch_dimension(bool in_place) {
  return [in_place](Workload& workload) {
    workload.call = [in_place, main = std::move(workload.call)](Stack& stack) {
      stack[0] = in_place ? stack[0].toTensor().unsqueeze_(0) : stack[0].toTensor().unsqueeze(0);
      main(stack);
      stack[0] = in_place ? stack[0].toTensor().squeeze_(0) : stack[0].toTensor().squeeze(0);
    };
  };
}

SideCalls broadcast_pair() {
  return before_main_call([](Stack& stack) {
    auto pair = at::broadcast_tensors({stack[0].toTensor(), stack[1].toTensor()});
    std::ranges::move(pair, stack.begin());
  });
}

SideCalls count_batches(bool as_momentum) {
  return [as_momentum](Workload& workload) {
    constexpr std::size_t momentum = 6;
    const auto count = at::zeros({}, workload.arguments[0].toTensor().options().dtype(c10::kLong));
    // The count is part of the case's data only where the results depend on it.
    if (as_momentum) workload.mutated.push_back(workload.state.emplace_back(count));
    before_main_call([=](Stack& stack) {
      count.add_(1);
      if (as_momentum) stack[momentum] = 1 / count.item<double>();
    })(workload);
  };
}

SideCalls rows_as_bags() {
  return before_main_call([](Stack& stack) {
    constexpr std::size_t indices = 1, offsets = 2, weights = 6;
    const auto matrix = stack[indices].toTensor();
    stack[offsets] = at::arange(0, matrix.numel(), matrix.size(1), matrix.options());
    stack[indices] = matrix.reshape(-1);
    if (stack[weights].isTensor()) stack[weights] = stack[weights].toTensor().reshape(-1);
  });
}

SideCalls make_zero_state(bool cell) {
  return before_main_call([cell](Stack& stack) {
    auto& state = stack[1];
    if (state.isTensor()) return void(state = zeros_as(state.toTensor()));
    const auto parts = state.toListRef();
    const auto hidden = zeros_as(parts[0].toTensor());
    state = std::vector{hidden, cell ? hidden : zeros_as(parts[1].toTensor())};
  });
}

SideCalls flatten_for_cudnn(const std::string& op, std::int64_t input_size, std::int64_t hidden_size,
                            std::int64_t projection_size) {
  // cudnnRNNMode_t.
  static const std::map<std::string, std::int64_t> modes = {
      {"aten::rnn_relu", 0}, {"aten::rnn_tanh", 1}, {"aten::lstm", 2}, {"aten::gru", 3}};
  return [=, mode = modes.at(op)](Workload& workload) {
    constexpr std::size_t params = 2, num_layers = 4, bidirectional = 7, batch_first = 8;
    const auto& given = workload.arguments;
    const auto weights = given[params].toTensorVector();
    if (!at::cudnn_is_acceptable(weights[0]) || !at::_use_cudnn_rnn_flatten_weight()) return;
    const auto layers = given[num_layers].toInt();
    const auto weights_per_layer =
        std::ssize(weights) / (given[bidirectional].toBool() ? 2 * layers : layers);
    at::_cudnn_rnn_flatten_weight(weights, weights_per_layer, input_size, mode, hidden_size, projection_size,
                                  layers, given[batch_first].toBool(), given[bidirectional].toBool());
  };
}

}  // namespace opbench::ops::python
