#pragma once

#include <vector>

#include "ops/replay/bound_call.h"

namespace opbench::replay {

/// For each tensor, the values to give it if it has to be made up. A trace holds no data, and careless values
/// break calls (an index out of range) or slow them down (denormals, the root of a negative number).
/// What each call needs comes from ops/rules, as for any case. This carries those needs back through the
/// calls that made a tensor, to the one that is made up.
std::vector<NeededValues> choose_fills(const std::vector<protocol::ReplayTensor>& tensors,
                                       const std::vector<BoundCall>& calls);

}  // namespace opbench::replay
