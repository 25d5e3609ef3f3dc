#pragma once

#include <CLI/CLI.hpp>
#include <ostream>
#include <string>
#include <string_view>

// A shell's script holds no list of flags. At each Tab it runs `opbench __complete LINE`, and offers what
// that prints, or else the names of files.
namespace opbench::cli {

inline constexpr std::string_view completion_request = "__complete";

/// Prints what the last word of `line` could become, as lines of the word, a tab and its meaning.
void write_completions(std::ostream& out, const CLI::App& program, const std::string& line);

}  // namespace opbench::cli
