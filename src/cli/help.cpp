#include "cli/help.h"

#include <algorithm>
#include <vector>

#include "cli/flag_value.h"
#include "cli/introductions.h"
#include "text/strings.h"

namespace opbench::cli {
namespace {

using OptionList = std::vector<const CLI::Option*>;

constexpr std::size_t help_width = 80, flag_column = 28, command_column = 14;

/// `term`, and `meaning` wrapped in a column beside it. A long term gets a line of its own.
std::string entry(const std::string& term, const std::string& meaning, std::size_t column) {
  std::string lines, line = "  " + term;
  if (line.size() + 2 > column) lines = std::exchange(line, "") + '\n';
  for (const std::string& word : text::split(meaning, ' ')) {
    if (line.size() > column && line.size() + 1 + word.size() > help_width)
      lines += std::exchange(line, "") + '\n';
    line.resize(std::max(line.size() + 1, column), ' ');
    line += word;
  }
  return lines + line + '\n';
}

std::string flag_entry(const CLI::Option& option) {
  const FlagValue value = value_of(option);
  std::string term = (option.get_snames().empty() ? "    " : "") + text::join(names_of_flag(option), ", ");
  std::string meaning = option.get_description(), shown = value.name;
  if (!value.choices.empty()) shown = text::join(value.choices, "|");
  if (term.size() + shown.size() + 5 > help_width) {
    shown = "NAME";
    meaning += ". One of: " + text::join(value.choices, ", ");
  }
  if (!shown.empty()) term += value.optional ? " [" + shown + ']' : ' ' + shown;
  // The default of an optional value is what the bare flag means.
  if (!shown.empty() && !value.optional && !option.get_default_str().empty())
    meaning += " [" + option.get_default_str() + ']';
  return entry(term, meaning, flag_column);
}

std::string flag_section(const std::string& title, const OptionList& flags) {
  std::string lines = flags.empty() ? "" : '\n' + title + ":\n";
  for (const CLI::Option* flag : flags) lines += flag_entry(*flag);
  return lines;
}

/// In the order of their definitions, but for those of no group, which come last.
std::string grouped_flags(OptionList flags) {
  const auto is_grouped = [](const CLI::Option* flag) { return text::lower(flag->get_group()) != "options"; };
  std::string lines;
  while (std::ranges::any_of(flags, is_grouped)) {
    const std::string group = (*std::ranges::find_if(flags, is_grouped))->get_group();
    const auto is_member = [&](const CLI::Option* flag) { return flag->get_group() == group; };
    OptionList members;
    std::ranges::copy_if(flags, std::back_inserter(members), is_member);
    std::erase_if(flags, is_member);
    lines += flag_section(group, members);
  }
  return lines + flag_section("Other flags", flags);
}

/// "opbench trace link".
std::string path_of(const CLI::App& command) {
  return (command.get_parent() ? path_of(*command.get_parent()) + ' ' : "") + command.get_name();
}

std::string usage_section(const CLI::App& command) {
  std::string usage = "\nUsage: " + path_of(command), lines;
  const auto children = command.get_subcommands({});
  if (!children.empty()) {
    usage += command.get_parent() ? " COMMAND" : " [COMMAND]";
    lines = "\nCommands:\n";
  }
  usage += " [FLAGS]";
  for (const CLI::App* child : children)
    lines += entry(child->get_name(), child->get_description(), command_column);
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_positional()) continue;
    const std::string name = option->get_name(true) + (option->get_items_expected_max() > 1 ? "..." : "");
    usage += option->get_required() ? ' ' + name : " [" + name + ']';
    lines += entry(name, option->get_description(), flag_column);
  }
  return usage + '\n' + lines;
}

}  // namespace

std::string help_text(const CLI::App& command, HelpLength length) {
  const std::string path = path_of(command);
  const Introduction& introduction = introduction_to(path);
  std::string lines = command.get_description() + ".\n\nExamples:\n";
  for (const auto& [purpose, words] : introduction.examples)
    lines += text::concat("  # ", purpose, "\n  ", words, '\n');
  lines += usage_section(command);

  // With no command, the flags are those of run.
  const bool is_program = command.get_parent() == nullptr;
  const CLI::App& owner = is_program ? *command.get_subcommand("run") : command;
  OptionList common, others = owner.get_options();
  for (const std::string& name : introduction.common_flags) common.push_back(owner.get_option(name));
  std::erase_if(others, [&](const CLI::Option* flag) {
    return !flag->nonpositional() || std::ranges::count(common, flag) > 0;
  });
  lines += flag_section(is_program ? "Common flags of run" : "Common flags", common);
  if (length == HelpLength::full && !is_program) return lines + grouped_flags(others);
  return lines + "\nFor every flag: " + path + (command.get_subcommands({}).empty() ? "" : " COMMAND") +
         " --help\n";
}

}  // namespace opbench::cli
