#pragma once

#include <string>
#include <utility>
#include <vector>

#include "spec/expand/axes.h"
#include "text/json.h"

// What the command line says in words, as the JSON that a file would hold. All throw InputError.
namespace opbench::spec {

/// "M=64,128", "M=64..256:64", "M=pow2:64..1024" or "M,N=[1,2],[3,4]".
AxisOverride parse_axis_override(const std::string& text);

/// "threads=1,2", with values as an axis takes them, as {"threads": [1, 2]}. Errors do not name the flag.
Json parse_setting_flag(const std::string& text);

/// "[NAME=]OP", or "[NAME=][OP]{SETTING=VALUE, ...}", as a name and its member of "variants". Errors do not
/// name the flag.
std::pair<std::string, Json> parse_variant_flag(const std::string& text);

/// The config for `--op NAME ARG...`. Each of `axes` becomes one of its axes.
Json inline_config(const std::vector<std::string>& words, const std::vector<AxisOverride>& axes);

}  // namespace opbench::spec
