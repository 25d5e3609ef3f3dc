#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/capture.h"

namespace opbench::profilers {

/// An operator with those that it called, or a GPU kernel.
struct CallNode {
  std::string name;
  std::vector<std::string> inputs;
  double time_us = 0, self_us = 0;
  bool kernel = false;
  std::vector<CallNode> children;
  std::vector<std::string> stack;  ///< For an operator that calls no other.
};
OPBENCH_JSON_FIELDS(CallNode, name, inputs, time_us, self_us, kernel, children, stack)

/// The pass's measured call of median length, if it had any.
std::optional<CallNode> call_tree(const protocol::Explanation& explanation, protocol::Pass pass);

/// The root's descendants, a line each.
std::string draw(const CallNode& root);

}  // namespace opbench::profilers
