// A user's own model, from torch.jit.save.

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/serialization/import.h>

#include <algorithm>

#include "ops/models/model_file.h"
#include "ops/models/models.h"
#include "protocol/warning.h"
#include "text/strings.h"

namespace opbench::ops::models {
namespace {

void check_torchscript(const Setup& setup) {
  const auto path = model_path(setup);
  TORCH_CHECK(has_member(path, "constants.pkl"), path,
              " is not a TorchScript model. Write one with torch.jit.save, not torch.save.");
}

/// Puts the arguments in the order of the method's schema, with its defaults.
Stack script_arguments(const torch::jit::Method& method, const Arguments& input) {
  Stack stack = {method.owner()._ivalue()};
  std::unordered_map<std::string, c10::IValue> keywords;
  for (std::size_t i = 0; i < input.values.size(); ++i) {
    if (input.names[i].empty()) {
      stack.push_back(input.values[i]);
    } else {
      keywords[input.names[i]] = input.values[i];
    }
  }
  method.function().getSchema().checkAndNormalizeInputs(stack, keywords);
  return {stack.begin() + 1, stack.end()};
}

void add_constants(const torch::jit::Block& block, Stack& values) {
  for (const torch::jit::Node* node : block.nodes()) {
    if (node->kind() == c10::prim::Constant)
      values.push_back(torch::jit::toIValue(node->output()).value_or(c10::IValue()));
    for (const torch::jit::Block* inner : node->blocks()) add_constants(*inner, values);
  }
}

/// Freezing and tracing turn weights into constants of the code, and a plain attribute may be a tensor too.
void add_other_weights(const torch::jit::Module& module, Workload& workload) {
  Stack values;
  for (const auto& attribute : module.attributes()) values.push_back(attribute);
  for (const auto& part : module.modules()) {
    for (const auto& method : part.get_methods()) add_constants(*method.graph()->block(), values);
  }
  for (const auto& tensor : tensors_in(values)) {
    const auto same = [&](const at::Tensor& known) { return known.is_same(tensor); };
    if (tensor.dim() > 0 && std::ranges::none_of(workload.state, same)) workload.state.push_back(tensor);
  }
  if (std::ranges::any_of(values, &c10::IValue::isCustomClass)) {
    workload.warnings.push_back(
        protocol::Warning(
            "packed weights",
            "the model keeps weights in a library's own objects, which a CPU's flush cannot find")
            .text());
  }
}

/// No schema says what a model overwrites, but a tensor counts the writes to it.
void rehearse_and_find_writes(const torch::jit::Module& module, Workload& workload, c10::Device device) {
  struct Before {
    at::Tensor tensor, values;
    std::int64_t writes;
  };
  std::vector<Before> watched;
  auto tensors = tensors_in(workload.arguments);
  for (const auto& buffer : module.buffers()) tensors.push_back(buffer);
  watched.reserve(tensors.size());
  for (const auto& tensor : tensors) watched.push_back({tensor, tensor.detach().clone(), tensor._version()});
  const auto held = [&] {
    Stack attributes;
    for (const auto& attribute : module.attributes()) attributes.push_back(attribute);
    return tensors_in(attributes);
  };
  const auto held_before = held();

  rehearse(workload, device, 3);
  workload.writes_detected = true;

  for (const auto& [tensor, values, writes] : watched) {
    if (tensor._version() == writes) continue;
    tensor.detach().copy_(values);
    workload.mutated.push_back(tensor);
  }
  if (!std::ranges::equal(held_before, held(), &at::Tensor::is_same)) {
    workload.warnings.push_back(
        protocol::Warning("stateful",
                          "the model replaces one of its tensors in each call, which cannot be undone")
            .text());
  }
}

void torchscript(const Setup& setup, Workload& workload) {
  auto module = torch::jit::load(model_path(setup), setup.device);
  if (setup.build["training"].isBool()) module.train(setup.build["training"].toBool());
  std::int64_t parameter_count = 0;
  for (const auto& parameter : module.parameters()) {
    parameter_count += parameter.numel();
    workload.state.push_back(parameter);
  }
  for (const auto& buffer : module.buffers()) workload.state.push_back(buffer);
  add_other_weights(module, workload);
  for (const auto& tensor : workload.state) {
    if (setup.reference && tensor.is_floating_point()) tensor.set_data(tensor.to(c10::kDouble));
  }
  const auto method = module.get_method(setup.build["method"].toStringRef());
  workload.arguments = script_arguments(method, setup.input);
  workload.call = [module, function = &method.function()](Stack& stack) {
    stack.insert(stack.begin(), module._ivalue());
    function->run(stack);
  };
  workload.implementation = text::concat("TorchScript, ", module.is_training() ? "training" : "eval",
                                         " mode, ", parameter_count, " parameters");
  // The executor profiles its first calls and then compiles, which must not land in a sample.
  workload.backward_rehearsals = 3;
  rehearse_and_find_writes(module, workload, setup.device);
}

}  // namespace

std::vector<Operator> torchscript_models() {
  return {{"pytorch.model.torchscript", "str path, *, bool? training=None, str method='forward'", "...",
           torchscript, check_torchscript, saved_example("model.pt")}};
}

}  // namespace opbench::ops::models
