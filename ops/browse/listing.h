#pragma once

#include <string>
#include <vector>

#include "protocol/catalog.h"

namespace opbench::ops {

/// One entry for each overload whose name holds `pattern`. Throws InputError if there is none.
std::vector<protocol::OperatorEntry> list_operators(const std::string& pattern);

}  // namespace opbench::ops
