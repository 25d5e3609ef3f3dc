#include "text/pattern.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <vector>

#include "text/error.h"
#include "text/strings.h"

namespace opbench::text {
namespace {

/// regcomp writes each repeat out in full, and needs memory by the square of the result. docs/commands.md
/// states this.
constexpr std::uint64_t most_added_by_repeats = 2000;

/// The length of the escape, bracket expression, {M,N} or single byte that `text` begins with.
std::size_t token_length(std::string_view text) {
  std::size_t last = text[0] == '\\' ? 1 : text[0] == '{' ? text.find('}') : 0;
  if (text[0] == '[') {
    last = text.starts_with("[^") ? 2 : 1;
    // A first ] is a member, and so is the one that ends [:digit:].
    do {
      last = text.substr(std::min(last, text.size())).starts_with("[:")
                 ? std::min(text.find(":]", last), text.size()) + 2
                 : last + 1;
    } while (last < text.size() && text[last] != ']');
  }
  return std::min(last, text.size() - 1) + 1;
}

/// POSIX would take \d for the letter, and in brackets any backslash for itself.
std::string with_posix_classes(std::string_view token) {
  if (!token.starts_with('['))
    return std::string(token == "\\d" ? "[0-9]" : token == "\\D" ? "[^0-9]" : token);
  std::string rewritten;
  for (std::size_t i = 0; i < token.size(); ++i) {
    const auto two = token.substr(i, 2);
    if (two == "\\D" || two == "\\W" || two == "\\S")
      throw InputError(concat(two, " cannot stand in brackets"));
    const std::string_view members = two == "\\d"   ? "[:digit:]"
                                     : two == "\\w" ? "[:alnum:]_"
                                     : two == "\\s" ? "[:space:]"
                                                    : "";
    rewritten += members.empty() ? token.substr(i, 1) : members;
    i += members.empty() ? 0 : 1;
  }
  return rewritten;
}

/// How often regcomp writes out what stands before this token; 0 if the token is no repeat.
std::uint64_t copies_for(std::string_view token) {
  if (token == "+") return 2;
  if (token == "*" || token == "?") return 1;
  if (!token.starts_with('{')) return 0;
  std::uint32_t most = 1;
  for (const auto& bound : split(token.substr(1), ','))
    std::from_chars(bound.data(), bound.data() + bound.size(), most);
  return std::max<std::uint64_t>(most, 1) + (token.ends_with(",}") ? 1 : 0);
}

std::string posix_form(std::string_view text) {
  std::string rewritten;
  // In tokens, with repeats written out: all so far, those added by repeats, and the last atom.
  std::uint64_t size = 0, added = 0, atom = 0;
  std::vector<std::uint64_t> group_starts;
  while (!text.empty()) {
    const auto token = text.substr(0, token_length(text));
    text.remove_prefix(token.size());
    rewritten += with_posix_classes(token);
    if (const auto copies = copies_for(token)) {
      added += atom * (copies - 1);
      size += atom * (copies - 1);
      atom *= copies;
      if (added > most_added_by_repeats)
        throw InputError(
            concat("written out, its repeats pass the limit of ", most_added_by_repeats, " characters"));
      continue;
    }
    if (token == "(") group_starts.push_back(size);
    ++size;
    atom = 1;
    if (token == ")" && !group_starts.empty()) {
      atom = size - group_starts.back();
      group_starts.pop_back();
    }
  }
  return rewritten;
}

}  // namespace

Pattern::Pattern(const std::string& text, bool ignore_case) try {
  const int flags = REG_EXTENDED | REG_NOSUB | (ignore_case ? REG_ICASE : 0);
  if (const int error = regcomp(&compiled_, posix_form(text).c_str(), flags)) {
    char reason[128];
    regerror(error, &compiled_, reason, sizeof reason);
    throw InputError(reason);
  }
} catch (const InputError& error) {
  throw InputError(
      concat("--filter \"", text, "\" is not a regular expression that opbench takes: ", error.what()));
}

}  // namespace opbench::text
