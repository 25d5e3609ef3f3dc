#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace opbench::trace {

/// Also reads "7.0", as tools that pass a trace through floating point write ids. Values above the signed
/// range, such as garbage ids, wrap round.
std::optional<std::int64_t> to_integer(std::string_view digits);

/// Reads decimal microseconds exactly: a time since the epoch with three decimals does not fit a double.
std::optional<std::chrono::nanoseconds> from_microseconds(std::string_view number);

}  // namespace opbench::trace
