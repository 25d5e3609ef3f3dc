// A user's own model, as AOTInductor compiled it.

#include <c10/util/ScopeExit.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include <cstdlib>

#include "ops/models/libtorch_by_name.h"
#include "ops/models/model_file.h"
#include "ops/models/models.h"

namespace opbench::ops::models {
namespace {

using Package = torch::inductor::AOTIModelPackageLoader;

std::shared_ptr<Package> load_package(const Setup& setup, Workload& workload) {
  auto package = std::make_shared<Package>(model_path(setup), setup.build["model_name"].toStringRef(), false,
                                           1, setup.device.index());
  const c10::Device built_for(package->get_metadata()["AOTI_DEVICE_KEY"]);
  TORCH_CHECK(built_for.type() == setup.device.type(), "this package was compiled for ", built_for,
              ", not for ", setup.device);
  workload.call = [package](Stack& stack) {
    auto outputs = package->run(tensors_in(stack));
    stack.assign(std::make_move_iterator(outputs.begin()), std::make_move_iterator(outputs.end()));
  };
  return package;
}

/// A package runs on inputs of the wrong shape without a word, unless it is told to check them. It reads
/// that setting once, so the copy that checks is not the copy that is timed.
void check_package_inputs(const Setup& setup, Workload& workload) {
  constexpr auto variable = "AOTI_RUNTIME_CHECK_INPUTS";
  const bool was_set = std::getenv(variable) != nullptr;
  setenv(variable, "1", /*replace=*/0);
  const auto restore = c10::make_scope_exit([&] {
    if (!was_set) unsetenv(variable);
  });
  load_package(setup, workload);
  rehearse(workload, setup.device, 1);
  workload.call = nullptr;
}

void compiled_package(const Setup& setup, Workload& workload) {
  TORCH_CHECK(!setup.reference, "a compiled package cannot run in float64");
  workload.grad_mode = false;
  for (const auto& tensor : tensors_in(workload.arguments)) tensor.requires_grad_(false);
  load_libtorch();
  check_package_inputs(setup, workload);
  const auto package = load_package(setup, workload);
  for (const auto& constant : package->get_runner()->extract_constants_map(false))
    workload.state.push_back(constant.second);
  workload.implementation = "AOTInductor package";
}

void check_package(const Setup& setup) {
  const auto path = model_path(setup);
  TORCH_CHECK(has_member(path, ".so") || has_member(path, ".cpp"), path,
              " is not a compiled package. Write one with torch._inductor.aoti_compile_and_package, not "
              "torch.export.save.");
  for (std::size_t i = 0; i < setup.input.values.size(); ++i) {
    TORCH_CHECK(
        setup.input.names[i].empty() &&
            (setup.input.values[i].isTensor() || setup.input.values[i].isTensorList()),
        "a package takes only tensors, by position. Its other arguments were fixed when it was exported.");
  }
}

}  // namespace

std::vector<Operator> compiled_models() {
  return {{"pytorch.model.pt2", "str path, *, str model_name='model'", "...", compiled_package, check_package,
           saved_example("model.pt2")}};
}

}  // namespace opbench::ops::models
