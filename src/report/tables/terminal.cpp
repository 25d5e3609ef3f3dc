#include "report/tables/terminal.h"

#include <fmt/color.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <map>

namespace opbench::report {

std::optional<Terminal> terminal_at(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return {};
  Terminal terminal{.colour = colour_is_wanted()};
  if (size.ws_col > 0) terminal.width = size.ws_col;
  return terminal;
}

std::optional<Terminal> terminal_behind(const std::ostream& out) {
  if (&out != &std::cout) return {};
  const char* given = std::getenv("OPBENCH_WIDTH");
  if (const long width = given != nullptr ? std::strtol(given, nullptr, 10) : 0; width > 0)
    return Terminal{.width = static_cast<std::size_t>(width), .is_output = false};
  return terminal_at(STDOUT_FILENO);
}

bool colour_is_wanted() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

Style style_of_verdict(std::string_view verdict) {
  using enum Style;
  static const std::map<std::string_view, Style> styles{{"faster", good},
                                                        {"passed", good},
                                                        {"ok", good},
                                                        {"inconclusive", doubtful},
                                                        {"not_checked", doubtful},
                                                        {"skipped", doubtful},
                                                        {"note", doubtful},
                                                        {"slower", bad},
                                                        {"mismatch", bad},
                                                        {"failed", bad},
                                                        {"crashed", bad},
                                                        {"timeout", bad},
                                                        {"shape", bad},
                                                        {"missing", bad}};
  const auto found = styles.find(verdict);
  return found == styles.end() ? plain : found->second;
}

std::string styled(const Terminal& terminal, Style style, std::string_view text) {
  static const std::map<Style, fmt::text_style> looks{{Style::heading, fmt::emphasis::bold},
                                                      {Style::aside, fmt::emphasis::faint},
                                                      {Style::good, fg(fmt::terminal_color::green)},
                                                      {Style::doubtful, fg(fmt::terminal_color::yellow)},
                                                      {Style::bad, fg(fmt::terminal_color::red)}};
  if (!terminal.colour || style == Style::plain || text.empty()) return std::string(text);
  return fmt::format(looks.at(style), "{}", text);
}

}  // namespace opbench::report
