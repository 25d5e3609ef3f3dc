#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "runtime/inputs/random.h"

// `ab` builds the same inputs again in every round, in fresh workers. Generating them takes ten times as
// long as copying them, so the first worker to need some leaves them in a file in memory, which all open.
namespace opbench::inputs {

/// From now on, uses the file of protocol::Stage. A worker that cannot reach it generates its own values.
void share_values_in(const std::string& path);

/// Leaves `bytes` and `random` as `generate` does, whose result must depend only on those and the `recipe`.
void generate_once(const std::string& recipe, std::span<std::byte> bytes, Random& random,
                   const std::function<void()>& generate);

}  // namespace opbench::inputs
