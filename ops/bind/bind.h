#pragma once

#include <string>
#include <variant>

#include "ops/bind/named_values.h"
#include "ops/bind/signature.h"

namespace opbench::ops {

/// The liberties that a way of naming an operator allows its arguments.
struct CallStyle {
  bool positional_keywords = false;  ///< Keyword-only parameters also take positional arguments, as in PARAM.
  bool spread_list = false;          ///< A last list may be spread out: x.view(2, 3).
  bool method = false;               ///< The first argument is `self`, wherever the schema has it.
  bool numbers_as_tensors = false;   ///< As in torch.add(x, 2).
  bool none_as_tensor = false;       ///< None is an undefined tensor, as in traces.
};

struct Binding {
  /// One for each parameter, in order, defaults included; then those that "..." took.
  NamedValues values;
  /// How far the arguments were converted. The overload with the least is chosen.
  int cost = 0;
};

struct Mismatch {
  std::string why;
};

std::variant<Binding, Mismatch> bind_call(const Signature& signature, const spec::Call& call,
                                          const CallStyle& style);

}  // namespace opbench::ops
