#pragma once

#include <string>
#include <vector>

#include "ops/bind/named_values.h"
#include "ops/catalog/catalog.h"
#include "ops/torch_names/side_calls.h"
#include "ops/workloads.h"

namespace opbench::ops {

/// A case with its operator found and its arguments matched to the parameters: all that can be decided
/// without making a tensor.
struct BoundCase {
  const Overload* overload = nullptr;  ///< This or `registered` is what runs.
  const Registered* registered = nullptr;
  /// In the order of the parameters. Every tensor says how it is filled and whether it requires a gradient.
  NamedValues build, input;
  std::vector<python::SideCalls> side_calls;  ///< The innermost first.
  bool grad_mode = true;
  std::vector<std::string> warnings;

  const Signature& signature() const { return overload != nullptr ? overload->signature : registered->input; }
  /// In the order in which they are made.
  std::vector<spec::Tensor*> tensors();
};

/// Throws InputError, which begins with the case's origin.
BoundCase bind_case(const spec::Case& c, const BuildOptions& options);

/// Throws such an error.
[[noreturn]] void refuse_case(const spec::Case& c, std::string_view why);

}  // namespace opbench::ops
