#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/torch_names/wrapper.h"

// Steps that several wrappers share.
namespace opbench::ops::python {

/// The position of a string argument among `choices`. Throws InputError for any other.
std::int64_t choice(Draft& draft, std::string_view name, const std::vector<std::string>& choices);

/// Replaces such an argument with its position, which is how ATen takes it.
void number_choice(Draft& draft, std::string_view name, const std::vector<std::string>& choices);

/// Throws InputError where Python would make several calls for this option.
[[noreturn]] void unsupported(const std::string& option, const std::string& instead);

/// The N of a target whose name holds "Nd".
std::size_t spatial_dims(const Draft& draft);

/// The last `count` sizes of a tensor argument, with 1 for any that it lacks: the call then reports its
/// shape.
std::vector<std::int64_t> last_sizes(Draft& draft, std::string_view name, std::size_t count);

/// A list of `count` integers, or one integer for all. Throws InputError for a list of another length.
std::vector<std::int64_t> per_dimension(Draft& draft, std::string_view name, std::size_t count);

}  // namespace opbench::ops::python
