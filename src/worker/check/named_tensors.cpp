#include "worker/check/named_tensors.h"

#include <ATen/ops/scalar_tensor.h>

#include <algorithm>

#include "ops/hosted/outputs.h"
#include "text/strings.h"

namespace opbench::check {
namespace {

/// Reading such a tensor runs code, which may be the work that the call was timed for.
bool is_lazy(const at::Tensor& tensor) {
  using enum c10::DispatchKey;
  return tensor.key_set().has(Python) || tensor.key_set().has(Functionalize);
}

void add_result(Named result, Results& results) {
  if (!is_lazy(result.tensor)) {
    results.tensors.push_back(std::move(result));
  } else if (results.odd.empty()) {
    results.odd.emplace_back("tensor subclass");
  }
}

}  // namespace

std::vector<Named> numbered(const std::string& stem, const std::vector<at::Tensor>& tensors) {
  std::vector<Named> named;
  for (const at::Tensor& tensor : tensors) {
    // A Python scalar that travels as a tensor is no operand.
    if (tensor.defined() && !tensor.unsafeGetTensorImpl()->is_wrapped_number())
      named.push_back({text::concat(stem, '_', named.size()), tensor});
  }
  return named;
}

std::vector<Named> named_operands(const std::vector<at::Tensor>& inputs,
                                  const std::vector<at::Tensor>& state) {
  auto operands = numbered("input", inputs);
  for (Named& each : numbered("state", state)) operands.push_back(std::move(each));
  return operands;
}

std::vector<std::string> gradient_names(const std::vector<Named>& operands) {
  std::vector<std::string> names;
  std::vector<at::Tensor> seen;
  for (const auto& [name, tensor] : operands) {
    if (!tensor.requires_grad() || holds(seen, tensor)) continue;
    seen.push_back(tensor);
    names.push_back("grad_" + name);
  }
  return names;
}

Results outputs_in(const Stack& results) {
  Stack values = hosted::unpacked(results);
  for (c10::IValue& value : values) {
    if (value.isScalar()) value = at::scalar_tensor(value.toScalar(), value.toScalar().type());
  }
  Results outputs{.odd = hosted::odd_outputs(results)};
  std::size_t position = 0;
  for (const at::Tensor& tensor : tensors_in(values))
    add_result({"output_" + std::to_string(position++), tensor}, outputs);
  return outputs;
}

Results gradients_in(const Stack& results, const std::vector<std::string>& names) {
  Results gradients;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].toTensor().defined()) add_result({names.at(i), results[i].toTensor()}, gradients);
  }
  return gradients;
}

bool holds(const std::vector<at::Tensor>& tensors, const at::Tensor& tensor) {
  return std::ranges::any_of(tensors, [&](const at::Tensor& each) { return each.is_same(tensor); });
}

bool holds(const std::vector<Named>& tensors, const at::Tensor& tensor) {
  return std::ranges::any_of(tensors, [&](const Named& each) { return each.tensor.is_same(tensor); });
}

}  // namespace opbench::check
