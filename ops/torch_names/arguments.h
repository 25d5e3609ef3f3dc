#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/torch_names/wrapper.h"

// How several wrappers read and check the arguments of a call.
namespace opbench::ops::python {

/// The position of a string argument among `choices`. Throws InputError for any other.
std::int64_t choice(PythonCall& call, std::string_view name, const std::vector<std::string>& choices);

/// Replaces such an argument with its position, which is how ATen takes it.
void number_choice(PythonCall& call, std::string_view name, const std::vector<std::string>& choices);

/// Throws InputError where Python would make several calls for this option.
[[noreturn]] void unsupported(const std::string& option, const std::string& instead);

/// The N of a target whose name holds "Nd".
std::size_t spatial_dims(const PythonCall& call);

/// The last `count` sizes of a tensor argument, with 1 for any that it lacks: the call then reports its
/// shape.
std::vector<std::int64_t> last_sizes(PythonCall& call, std::string_view name, std::size_t count);

/// A list of `count` integers, or one integer for all. Throws InputError for a list of another length.
std::vector<std::int64_t> per_dimension(PythonCall& call, std::string_view name, std::size_t count);

}  // namespace opbench::ops::python
