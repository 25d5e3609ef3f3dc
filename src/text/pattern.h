#pragma once

#include <regex.h>

#include <string>

namespace opbench::text {

/// The POSIX extended regular expression of a --filter. The standard library's overflows the stack on long
/// texts. Perl's \d and \D work too, and in brackets \d, \w and \s.
class Pattern {
 public:
  /// Throws InputError.
  explicit Pattern(const std::string& text, bool ignore_case = false);
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() { regfree(&compiled_); }

  bool found_in(const std::string& text) const {
    return regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t compiled_{};
};

}  // namespace opbench::text
