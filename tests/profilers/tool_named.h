#pragma once

#include <algorithm>

#include "profilers/tool.h"

namespace opbench::profilers {

/// The tool of a flag, as it is once `program` was found.
inline Tool tool_named(const std::string& name, const std::string& program = "") {
  const std::vector<Tool> tools = all_tools();
  Tool tool = *std::ranges::find(tools, name, &Tool::name);
  if (tool.adapt_to) tool.adapt_to(tool, program);
  return tool;
}

}  // namespace opbench::profilers
