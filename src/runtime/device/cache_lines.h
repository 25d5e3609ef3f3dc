#pragma once

#include <cstddef>
#include <string_view>

namespace opbench::device {

/// The instruction that evict_lines uses; empty where this architecture gives programs none.
std::string_view eviction_instruction();

/// Writes back and evicts a range from every cache of every core, and waits until that is done.
void evict_lines(const void* begin, std::size_t bytes);

}  // namespace opbench::device
