#pragma once

#include <cstddef>
#include <cstdint>

// docs/configs.md states these.
namespace opbench::spec {

inline constexpr std::size_t max_file_bytes = std::size_t{64} << 20;
inline constexpr int max_nesting = 64;
inline constexpr std::uint64_t max_cases = 10'000'000;
/// Combinations of one config's axes that `where` may be asked about.
inline constexpr std::uint64_t max_combinations = 100'000'000;
inline constexpr std::size_t max_axes = 64;
/// Characters in an expression, and characters and items in an axis value computed from other axes.
inline constexpr std::size_t max_expression = 1000;

}  // namespace opbench::spec
