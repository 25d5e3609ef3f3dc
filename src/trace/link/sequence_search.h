#pragma once

#include <cstddef>
#include <vector>

#include "trace/read/names.h"

namespace opbench::trace {

/// Where each exact copy of `wanted`, which is not empty, begins in `all`.
std::vector<std::size_t> exact_places(const std::vector<NameId>& wanted, const std::vector<NameId>& all);

/// For each copy with a few other names in between, the place of each of its items. The copies do not
/// overlap.
std::vector<std::vector<std::size_t>> loose_places(const std::vector<NameId>& wanted,
                                                   const std::vector<NameId>& all);

}  // namespace opbench::trace
