#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "runtime/inputs/random.h"

// `ab` builds the same inputs again in every round, in fresh copies of one process. Generating them takes
// ten times as long as copying them, so the first copy to need some leaves them in a file in memory, which
// all inherit. Only one copy runs at a time, so nothing is locked.
namespace opbench::inputs {

/// For the process that will be forked.
void share_values_between_copies();

/// Leaves `bytes` and `random` as `generate` does, whose result must depend only on those and the `recipe`.
void generate_once(const std::string& recipe, std::span<std::byte> bytes, Random& random,
                   const std::function<void()>& generate);

}  // namespace opbench::inputs
