#pragma once

#include <charconv>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

// Code that the worker links builds its text with these. It cannot use fmt, because PyTorch's wheels
// bundle a version of their own.
namespace opbench::text {

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

template <typename Range>
std::string join(const Range& items, std::string_view separator) {
  std::ostringstream out;
  std::string_view before;
  for (const auto& item : items) {
    out << before << item;
    before = separator;
  }
  return out.str();
}

std::vector<std::string> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string first_line(std::string_view text);

/// Nothing unless the whole text is one number, within the range of its type.
template <typename Number>
std::optional<Number> to_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// `word` as a POSIX shell reads it back, quoted only where it must be.
std::string shell_quote(std::string_view word);
std::string shell_command(const std::vector<std::string>& words);

}  // namespace opbench::text
