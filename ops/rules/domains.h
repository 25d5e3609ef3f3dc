#pragma once

#include <string>
#include <vector>

#include "ops/bind/named_values.h"
#include "protocol/settings.h"

namespace opbench::ops {

/// The distributions, beside the default, on which an operator is defined: those that suit every floating
/// tensor that has no fill. Empty if there is no such tensor. An operator that is not PyTorch's gets all.
std::vector<protocol::Distribution> distributions_within_domain(const std::string& op, NamedValues& values);

}  // namespace opbench::ops
