#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ops/bind/named_values.h"
#include "ops/torch_names/side_calls.h"

// The part of PyTorch that exists only in Python. Most of its functions and modules end in one ATen call, so
// a wrapper rewrites the case as that call, with a module's weights as further arguments.
//
// These tables are complete as they stand, and get no new names. They are mended where they differ from
// Python.
namespace opbench::ops::python {

/// A call on its way from one name to the next. Its items become the target's keyword arguments.
struct PythonCall : NamedValues {
  std::string target;
  std::string dtype;     ///< Of a module's weights.
  bool training = true;  ///< A module's mode.
  std::vector<SideCalls> side_calls;

  spec::Argument weight(std::vector<std::int64_t> shape, spec::Fill fill) const;
  /// Zeros or ones that require no gradient.
  spec::Argument buffer(std::vector<std::int64_t> shape, double value) const;
};

struct Wrapper {
  std::string name;
  std::string input;  ///< Parameters as Python writes them.
  std::string target;
  void (*rewrite)(PythonCall&) = nullptr;
  std::optional<std::string> build;  ///< A module's constructor.

  /// `build`, and what every module takes.
  std::string build_parameters() const;
  void apply(PythonCall& call) const;
};

const Wrapper* find_wrapper(const std::string& name);

/// The ATen operator behind a Python name that passes its arguments on unchanged.
std::optional<std::string> builtin_target(const std::string& name);

/// The names that either of those knows, sorted.
std::vector<std::string> names();

inline const std::string functional = "torch.nn.functional.";

std::vector<Wrapper> function_wrappers();
std::vector<Wrapper> functional_wrappers();
std::vector<Wrapper> loss_wrappers();
std::vector<Wrapper> module_wrappers();
std::vector<Wrapper> recurrent_wrappers();

}  // namespace opbench::ops::python
