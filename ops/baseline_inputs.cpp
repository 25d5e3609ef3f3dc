#include "ops/baseline_inputs.h"

#include <map>

namespace opbench::ops {

void number_tensors(spec::Calls& calls) {
  std::uint64_t next = 0;
  const auto number = [&](spec::Argument& argument) {
    for (spec::Tensor* tensor : tensors_of(argument)) tensor->stream = next++;
  };
  for (spec::Call* call : {&calls.input, &calls.build}) {
    for (auto& argument : call->args) number(argument);
    for (auto& named : call->kwargs) number(named.second);
  }
}

void copy_inputs(BoundCase& baseline, BoundCase& variant) {
  std::map<std::uint64_t, spec::Tensor> by_number;
  std::uint64_t made = 0;
  for (const spec::Tensor* tensor : baseline.tensors()) {
    if (tensor->stream) by_number.emplace(*tensor->stream, *tensor).first->second.stream = made;
    ++made;
  }
  for (spec::Tensor* tensor : variant.tensors()) {
    const auto found = tensor->stream ? by_number.find(*tensor->stream) : by_number.end();
    if (found == by_number.end()) continue;
    // Either operator may have reshaped its argument, which leaves the values in the same order.
    spec::Tensor copy = found->second;
    copy.shape = tensor->shape;
    copy.stride = tensor->stride;
    copy.memory_format = tensor->memory_format;
    copy.on_cpu = tensor->on_cpu;
    if (variant.signature().in_place) copy.requires_grad = false;
    *tensor = std::move(copy);
  }
}

}  // namespace opbench::ops
