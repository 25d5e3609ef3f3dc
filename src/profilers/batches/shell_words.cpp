#include "profilers/batches/shell_words.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "text/error.h"

namespace opbench::profilers {

std::vector<std::string> split_as_shell(std::string_view text, const std::string& name) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const auto rest = text.substr(i + 1);
    if (quote == 0 && c == '\\' && (rest.starts_with('\n') || rest.starts_with("\r\n"))) {
      i += rest.find('\n') + 1;
    } else if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
    } else if (!in_word && c == '#') {
      i = std::min(text.size(), text.find_first_of("\r\n", i));
    } else {
      if (!std::exchange(in_word, true)) words.emplace_back();
      const bool escapes =
          c == '\\' && !rest.empty() && (quote == 0 || (quote == '"' && (rest[0] == '"' || rest[0] == '\\')));
      if (escapes)
        words.back() += text[++i];
      else if (quote == 0 ? c == '"' || c == '\'' : c == quote)
        quote = quote == 0 ? c : '\0';
      else
        words.back() += c;
    }
  }
  if (quote != 0) throw InputError(name + ": a " + quote + " is left open");
  return words;
}

}  // namespace opbench::profilers
