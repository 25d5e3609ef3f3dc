#pragma once

#include <functional>
#include <string>

#include "text/json.h"
#include "trace/calls/calls.h"

namespace opbench::trace {

/// Writes calls in the syntax of configs.
struct CallConfig {
  std::string device;             ///< Stands for the device that the model ran on.
  bool from_accelerator = false;  ///< What was on the CPU beside a GPU stays there.
  /// May add fields to a tensor's object.
  std::function<void(const Tensor&, Json&)> annotate = [](const Tensor&, Json&) {};

  /// An entry of `build`, or null if the call needs none.
  static Json build(const Call& call);
  /// An entry of `input`.
  Json input(const Call& call) const;

  bool stays_on_cpu(const Tensor& tensor) const { return from_accelerator && !tensor.on_accelerator(); }
};

}  // namespace opbench::trace
