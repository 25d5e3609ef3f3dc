#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opbench::profilers {

/// Splits text at blanks, with a shell's quotes, backslashes and # comments, but expands nothing. `name`
/// begins the InputError for a quote that is left open.
std::vector<std::string> split_as_shell(std::string_view text, const std::string& name);

}  // namespace opbench::profilers
