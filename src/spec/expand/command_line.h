#pragma once

#include <string>
#include <vector>

#include "spec/expand/axes.h"
#include "text/json.h"

// What the command line says in words, as the JSON that a file would hold. Both throw InputError.
namespace opbench::spec {

/// "M=64,128", "M=64..256:64", "M=pow2:64..1024" or "M,N=[1,2],[3,4]".
AxisOverride parse_axis_override(const std::string& text);

/// The config for `--op NAME ARG...`. Each of `axes` becomes one of its axes.
Json inline_config(const std::vector<std::string>& words, const std::vector<AxisOverride>& axes);

}  // namespace opbench::spec
