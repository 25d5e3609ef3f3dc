#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <string>
#include <vector>

#include "opbench/operator.h"
#include "ops/bind/signature.h"

// The operators that this process has. What these functions return lasts until a library is loaded.
namespace opbench::ops {

struct Overload {
  c10::OperatorHandle handle;
  Signature signature;
  std::string name;    ///< "aten::add.Tensor"
  std::string schema;  ///< As PyTorch prints it.
};

/// The overloads of a name such as "aten::add", simplest first. Empty if the dispatcher has none.
const std::vector<Overload>& overloads_of(const std::string& name);
std::vector<std::string> dispatcher_names();

/// An operator written against include/opbench.
struct Registered {
  Operator op;
  Signature build, input;
};

/// A Python name gives one that takes any arguments and has no `prepare`.
const Registered* find_registered(const std::string& name);
std::vector<std::string> registered_names();

/// Loads a library of TORCH_LIBRARY operators or of operators written against include/opbench, or imports a
/// Python file.
void load_library(const std::string& path);

}  // namespace opbench::ops
