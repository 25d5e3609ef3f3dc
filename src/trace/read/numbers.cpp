#include "trace/read/numbers.h"

#include <charconv>
#include <cmath>

#include "text/strings.h"

namespace opbench::trace {

std::optional<std::int64_t> to_integer(std::string_view digits) {
  const bool negative = digits.starts_with('-');
  digits.remove_prefix(negative ? 1 : 0);
  std::uint64_t magnitude = 0;
  const auto [past, error] = std::from_chars(digits.data(), digits.data() + digits.size(), magnitude);
  const std::string_view rest = digits.substr(past - digits.data());
  const bool whole =
      rest.empty() || (rest[0] == '.' && rest.find_first_not_of('0', 1) == std::string_view::npos);
  if (error != std::errc() || !whole) return std::nullopt;
  return static_cast<std::int64_t>(negative ? -magnitude : magnitude);
}

std::optional<std::chrono::nanoseconds> from_microseconds(std::string_view number) {
  constexpr std::int64_t largest = 4'000'000'000'000'000;  // So that a start plus a duration fits.
  const char *p = number.data(), *const end = p + number.size();
  const auto digit = [&p] { return static_cast<unsigned char>(*p - '0'); };
  std::uint64_t count = 0;
  for (; p != end && digit() <= 9; ++p) count = count * 10 + digit();
  if (p != number.data() && p - number.data() <= 16 && count < largest && end - p <= 4) {
    count *= 1000;
    if (p != end && *p == '.') ++p;
    for (unsigned unit = 100; p != end && digit() <= 9; ++p, unit /= 10) count += unit * digit();
    if (p == end) return std::chrono::nanoseconds(count);
  }
  // A sign, an exponent or many decimals: a double was printed.
  const auto value = text::to_number<double>(number);
  if (!value || !(std::abs(*value) < largest)) return std::nullopt;
  return std::chrono::nanoseconds(std::llround(static_cast<long double>(*value) * 1000));
}

}  // namespace opbench::trace
