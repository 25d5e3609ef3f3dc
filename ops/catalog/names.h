#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/bind/bind.h"

namespace opbench::ops {

struct DispatcherName {
  std::string name;                     ///< "aten::add"
  std::optional<std::string> overload;  ///< Where the user chose one. Empty text is the default overload.
  CallStyle style;
};

/// Reads any spelling of a dispatcher operator's name. Nothing if this process has no such operator.
std::optional<DispatcherName> find_dispatcher_name(const std::string& op_name);

/// Fixes the overload, which lets its tensors be numbers or None, as they are in traces.
void choose_overload(DispatcherName& name, std::string overload);

/// How Python spells a dispatcher operator: "aten::linalg_norm" is "torch.linalg.norm".
std::string python_name(const std::string& name);

/// The error for a name that no operator has, with the nearest that does.
std::string unknown_operator(const std::string& op_name);

}  // namespace opbench::ops
