#include "report/tables/wrapping.h"

#include <algorithm>
#include <cctype>

#include "report/tables/cell_text.h"
#include "text/strings.h"

namespace opbench::report {
namespace {

/// Where a line may end, best first.
enum class Break { at_space, between_parts, within_part, within_word, within_number };

bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

bool ends_in_number(std::string_view text) {
  const std::string_view word = text.substr(text.rfind(' ') + 1);
  return !word.empty() && std::isdigit(static_cast<unsigned char>(word.back())) != 0 &&
         word.find_first_not_of("0123456789.-(") == std::string_view::npos;
}

Break break_before(std::string_view text, std::size_t at) {
  constexpr std::string_view digits = "0123456789";
  const char last = text[at - 1], next = text[at];
  if (last == ' ') return Break::within_number;  // The break before that space is the one to take.
  if (next == ' ') return ends_in_number(text.substr(0, at)) ? Break::within_number : Break::at_space;
  const bool in_exponent = (is_among(last, digits) && next == 'e') || (last == 'e' && is_among(next, "+-"));
  if (in_exponent || (is_among(last, "0123456789.+-") && is_among(next, "0123456789.%")))
    return Break::within_number;
  if (is_among(next, "{(<") || (is_among(last, ".:/|") && next != last)) return Break::between_parts;
  return is_among(last, ",_=") || next == '[' ? Break::within_part : Break::within_word;
}

/// The bytes of `text` that go on its first line.
std::size_t first_line_size(std::string_view text, std::size_t width) {
  const auto after_character = [&](std::size_t at) {
    ++at;
    while (at < text.size() && (text[at] & 0xc0) == 0x80) ++at;
    return at;
  };
  std::size_t best = after_character(0), used = 0;
  Break best_kind = Break::within_number;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = after_character(at);
    used += display_width(text.substr(at, end - at));
    if (used > width) return best;
    if (end == text.size()) break;
    Break kind = break_before(text, end);
    // A stub of a line is worth it only to keep a word whole.
    if (kind != Break::at_space && 3 * used < width) kind = std::max(kind, Break::within_word);
    if (kind > best_kind) continue;
    best = end;
    best_kind = kind;
  }
  return text.size();
}

/// Where the text's command starts, or its size.
std::size_t command_start(std::string_view text) {
  for (auto at = text.find(": "); at != std::string_view::npos; at = text.find(": ", at + 1)) {
    const std::string_view rest = text.substr(at + 2);
    if (rest.substr(0, rest.find(' ')).ends_with("opbench")) return at + 2;
  }
  return text.size();
}

}  // namespace

std::vector<std::string> wrapped(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t size = first_line_size(text, width);
    lines.emplace_back(text.substr(0, size));
    text.remove_prefix(std::min(text.find_first_not_of(' ', size), text.size()));
  }
  return lines;
}

std::vector<std::string> wrapped_sentence(std::string_view text, std::size_t width) {
  if (display_width(text) <= width) return {std::string(text)};
  const std::string indent = "  ";
  const std::size_t command = command_start(text);
  std::vector<std::string> lines =
      wrapped(text::trim(text.substr(0, command)), width - std::min(width, indent.size()));
  if (command < text.size()) lines.emplace_back(text.substr(command));
  for (std::size_t i = 1; i < lines.size(); ++i) lines[i].insert(0, indent);
  return lines;
}

}  // namespace opbench::report
