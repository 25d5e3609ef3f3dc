#pragma once

#include <c10/core/GradMode.h>

#include <string>
#include <vector>

#include "ops/workloads.h"
#include "spec/expand/sweep.h"
#include "text/error.h"

namespace opbench::ops {

/// A call as --op takes it: the name, then each argument.
using Words = std::vector<std::string>;

inline spec::Case case_of(const Words& words) {
  return spec::Sweep({.inline_call = words}).cases()().value();
}

inline Workload built(const Words& words, const BuildOptions& options = {}) {
  return make_workload(case_of(words), options);
}

inline std::vector<at::Tensor> outputs_of(const Workload& workload) {
  const c10::AutoGradMode mode(workload.grad_mode);
  auto stack = workload.arguments;
  workload.call(stack);
  return tensors_in(stack);
}

/// One tensor, as a config describes it.
inline at::Tensor made(const std::string& tensor, const BuildOptions& options = {}) {
  return built({"torch.clone", tensor}, options).arguments[0].toTensor();
}

/// Empty if the case resolves.
inline std::string refusal_of(const Words& words) {
  const auto c = case_of(words);
  try {
    resolve(c);
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace opbench::ops
