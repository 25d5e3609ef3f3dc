// Operators with known faults, for the end-to-end tests of --check.

#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <cstring>
#include <thread>

namespace {

// These are right in float64.

bool is_reference(const at::Tensor& x) { return x.scalar_type() == at::kDouble; }

at::Tensor wrong_product(const at::Tensor& a, const at::Tensor& b, double error) {
  return a.matmul(b).mul(is_reference(a) ? 1 : 1 + error);
}

at::Tensor wrong_gradient(const at::Tensor& x, double error) {
  return x.add(x.sub(x.detach()), is_reference(x) ? 0 : error);
}

at::Tensor wrong_element(const at::Tensor& x, double value) {
  at::Tensor y = x.clone();
  if (!is_reference(x)) y.view(-1).select(0, -1).fill_(value);
  return y;
}

at::Tensor secretly_random(const at::Tensor& x) { return x.add(x.new_empty(x.sizes()).uniform_(0, 1e-9)); }

at::Tensor only_float32(const at::Tensor& x) {
  TORCH_CHECK(!is_reference(x), "not implemented for Double");
  return x.clone();
}

/// Wrong unless its first element is at least `least`.
at::Tensor wrong_below(const at::Tensor& x, double least) {
  return x.mul(is_reference(x) || x[0].item<double>() >= least ? 1 : 2);
}

/// Only a timing loop calls an operator so often on one tensor.
bool is_timed(const at::Tensor& x) {
  // Holding the tensor keeps the next one from taking its address.
  static at::Tensor last;
  static int calls = 0;
  calls = x.is_same(last) ? calls + 1 : 0;
  last = x;
  return calls >= 3;
}

at::Tensor idle_when_timed(const at::Tensor& x) { return is_timed(x) ? x.new_zeros(x.sizes()) : x.relu(); }

at::Tensor idle_backward(const at::Tensor& x) { return wrong_gradient(x, is_timed(x) ? -1 : 0); }

// These stand for ReLU, and do the same in float64.

at::Tensor stored_output(const at::Tensor& x) {
  static const at::Tensor stored = x.detach().relu();
  return stored;
}

at::Tensor zeroes_input(const at::Tensor& x) {
  at::Tensor y = x.detach().relu();
  std::memset(x.data_ptr(), 0, x.nbytes());
  return y;
}

at::Tensor left_to_a_thread(const at::Tensor& x) {
  at::Tensor y = x.new_zeros(x.sizes());
  std::thread([y, values = x.detach().clone()] {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    y.copy_(values.relu());
  }).detach();
  return y;
}

/// Right, but registered with no derivative.
at::Tensor no_backward(const at::Tensor& x) { return x.detach().relu(); }

/// Right, and its schema says what it overwrites.
at::Tensor with_scratch(const at::Tensor& x, const at::Tensor& scratch) {
  return scratch.copy_(x.detach().neg()).neg().relu();
}

}  // namespace

TORCH_LIBRARY(planted, library) {
  library.def("wrong_product(Tensor a, Tensor b, float error) -> Tensor", wrong_product);
  library.def("wrong_gradient(Tensor x, float error) -> Tensor", wrong_gradient);
  library.def("wrong_element(Tensor x, float value) -> Tensor", wrong_element);
  library.def("secretly_random(Tensor x) -> Tensor", secretly_random);
  library.def("only_float32(Tensor x) -> Tensor", only_float32);
  library.def("wrong_below(Tensor x, float least) -> Tensor", wrong_below);
  library.def("idle_when_timed(Tensor x) -> Tensor", idle_when_timed);
  library.def("idle_backward(Tensor x) -> Tensor", idle_backward);
  library.def("stored_output(Tensor x) -> Tensor", stored_output);
  library.def("zeroes_input(Tensor x) -> Tensor", zeroes_input);
  library.def("left_to_a_thread(Tensor x) -> Tensor", left_to_a_thread);
  library.def("with_scratch(Tensor x, Tensor(a!) scratch) -> Tensor", with_scratch);
  library.def("no_backward(Tensor x) -> Tensor");
  library.impl("no_backward", c10::DispatchKey::CPU, no_backward);
}
