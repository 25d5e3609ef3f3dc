// torch.nn's recurrent layers and cells.

#include <cmath>

#include "ops/torch_names/arguments.h"
#include "ops/torch_names/wrapper.h"
#include "text/error.h"

namespace opbench::ops::python {
namespace {

bool is_lstm(const PythonCall& call) { return call.target.starts_with("aten::lstm"); }

/// Picks the operator of a plain RNN, and gives the rows of each weight: `hidden_size` for each gate.
std::int64_t gate_rows(PythonCall& call) {
  if (call.find("nonlinearity") != nullptr) {
    if (choice(call, "nonlinearity", {"tanh", "relu"}) == 1)
      call.target.replace(call.target.find("tanh"), 4, "relu");
    call.drop({"nonlinearity"});
  }
  const auto hidden = call.integer("hidden_size");
  if (hidden < 1) throw InputError("\"hidden_size\" must be at least 1.");
  return hidden * (is_lstm(call) ? 4 : call.target.starts_with("aten::gru") ? 3 : 1);
}

spec::Argument gate_weight(PythonCall& call, std::vector<std::int64_t> shape) {
  const double bound = 1 / std::sqrt(call.real("hidden_size"));
  return call.weight(std::move(shape), spec::fill::Uniform{-bound, bound});
}

/// Where the config gives no state, these tensors show each call the shape of the zeros to make. `shape` is
/// that of the state, less its last size.
void start_state(PythonCall& call, std::vector<std::int64_t> shape, std::int64_t outputs) {
  if (call.given("hx")) return;
  call.side_calls.push_back(make_zero_state(call.target.ends_with("_cell")));
  shape.push_back(outputs);
  auto state = call.buffer(shape, 0);
  shape.back() = call.integer("hidden_size");
  call.set("hx", is_lstm(call) ? spec::Argument{spec::List{{state, call.buffer(shape, 0)}}} : state);
}

void recurrent_cell(PythonCall& call) {
  if (call.tensor("input").shape.size() != 2) throw InputError("its input must be [batch, input_size].");
  const auto rows = gate_rows(call), hidden = call.integer("hidden_size");
  start_state(call, {call.tensor("input").shape[0]}, hidden);
  call.set("w_ih", gate_weight(call, {rows, call.integer("input_size")}));
  call.set("w_hh", gate_weight(call, {rows, hidden}));
  if (call.flag("bias")) {
    for (const auto* name : {"b_ih", "b_hh"}) call.set(name, gate_weight(call, {rows}));
  }
  call.drop({"input_size", "hidden_size", "bias"});
}

/// Python checks these sizes itself, and the fused kernels trust it to.
void check_recurrent_sizes(PythonCall& call, std::vector<std::int64_t> state, std::int64_t outputs) {
  if (call.tensor("input").shape[2] != call.integer("input_size"))
    throw InputError("the input's last size must be \"input_size\".");
  state.push_back(outputs);
  for (const auto* given : tensors_of(call.at("hx"))) {
    if (given->shape != state) throw InputError("\"hx\" must be [layers * directions, batch, hidden_size].");
    state.back() = call.integer("hidden_size");
  }
}

void recurrent_layers(PythonCall& call) {
  constexpr std::int64_t most_layers = 10'000;
  const auto shape = call.tensor("input").shape;
  if (shape.size() != 3)
    throw InputError("its input must have 3 dimensions: give an unbatched one a batch of 1.");
  const auto rows = gate_rows(call), hidden = call.integer("hidden_size"),
             layers = call.integer("num_layers");
  if (layers < 1 || layers > most_layers) throw InputError("\"num_layers\" must be from 1 to 10000.");
  const auto projection = call.given("proj_size") ? call.integer("proj_size") : 0;
  const auto outputs = projection > 0 ? projection : hidden;
  const std::int64_t directions = call.flag("bidirectional") ? 2 : 1;
  const std::vector state = {layers * directions, shape[call.flag("batch_first") ? 0 : 1]};
  start_state(call, state, outputs);
  check_recurrent_sizes(call, state, outputs);

  spec::List weights;
  for (std::int64_t i = 0; i < layers * directions; ++i) {
    weights.items.push_back(
        gate_weight(call, {rows, i < directions ? call.integer("input_size") : outputs * directions}));
    weights.items.push_back(gate_weight(call, {rows, outputs}));
    if (call.flag("bias")) weights.items.insert(weights.items.end(), 2, gate_weight(call, {rows}));
    if (projection > 0) weights.items.push_back(gate_weight(call, {projection, hidden}));
  }
  call.set("params", {std::move(weights)});
  call.side_calls.push_back(flatten_for_cudnn(call.target, call.integer("input_size"), hidden, projection));
  call.set("train", {call.training});
  call.rename("bias", "has_biases");
  call.drop({"input_size", "hidden_size", "proj_size"});
}

}  // namespace

std::vector<Wrapper> recurrent_wrappers() {
  const std::string sizes = "input_size, hidden_size, ", input = "input, hx=None";
  const std::string options = "bias=True, batch_first=False, dropout=0.0, bidirectional=False";
  return {
      {"torch.nn.RNN", input, "aten::rnn_tanh", recurrent_layers,
       sizes + "num_layers=1, nonlinearity='tanh', " + options},
      {"torch.nn.GRU", input, "aten::gru", recurrent_layers, sizes + "num_layers=1, " + options},
      {"torch.nn.LSTM", input, "aten::lstm", recurrent_layers,
       sizes + "num_layers=1, " + options + ", proj_size=0"},
      {"torch.nn.RNNCell", input, "aten::rnn_tanh_cell", recurrent_cell,
       sizes + "bias=True, nonlinearity='tanh'"},
      {"torch.nn.GRUCell", input, "aten::gru_cell", recurrent_cell, sizes + "bias=True"},
      {"torch.nn.LSTMCell", input, "aten::lstm_cell", recurrent_cell, sizes + "bias=True"},
  };
}

}  // namespace opbench::ops::python
