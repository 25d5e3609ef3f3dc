#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace opbench::report {

struct Terminal {
  std::size_t width = 80;
  bool colour = false;
  bool is_output = true;  ///< False where another program shows what we print.
};

/// Nothing if the descriptor is a pipe or a file.
std::optional<Terminal> terminal_at(int descriptor);
/// Nothing for any stream but std::cout. A program that passes our output on to a terminal, as the Python
/// package does, gives its width in $OPBENCH_WIDTH.
std::optional<Terminal> terminal_behind(const std::ostream& out);

/// False under NO_COLOR (no-color.org), and on a terminal that says it is dumb.
bool colour_is_wanted();

enum class Style { plain, heading, aside, good, doubtful, bad };

/// That of a verdict, a check or a status, by its name.
Style style_of_verdict(std::string_view verdict);
std::string styled(const Terminal& terminal, Style style, std::string_view text);

}  // namespace opbench::report
