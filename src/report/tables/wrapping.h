#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace opbench::report {

/// UTF-8 `text` as lines of at most `width` terminal columns. Lines end at spaces where they can, and else at
/// the joints of a name or a shape. A number stays whole, and with the unit that follows it.
std::vector<std::string> wrapped(std::string_view text, std::size_t width);

/// The same for a sentence, whose later lines are indented. If it ends in a command, as in "To see it again:
/// opbench ...", that gets one line of any length, so that it can be copied.
std::vector<std::string> wrapped_sentence(std::string_view text, std::size_t width);

}  // namespace opbench::report
