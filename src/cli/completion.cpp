#include "cli/completion.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <span>

#include "cli/commands.h"
#include "cli/flag_value.h"
#include "os/process.h"
#include "text/strings.h"

namespace opbench::cli {
namespace {

/// Each is given the command that prints completions.
const std::map<std::string, std::string> completion_scripts{{"bash", R"sh(_opbench() {{
  # To bash, the = of --flag=value begins a new word.
  mapfile -t COMPREPLY < <({} "${{COMP_LINE:0:COMP_POINT}}" | cut -f 1 | cut -d = -f 2)
}}
complete -o default -o bashdefault -F _opbench opbench
)sh"},
                                                            {"zsh", R"sh(_opbench() {{
  local -a found=(${{(f)"$({} "${{words[1,CURRENT-1]}} $PREFIX")"}})
  found=(${{found/$'\t'/:}})
  _describe opbench found || {{ compset -P '--*='; _files; }}
}}
compdef _opbench opbench
)sh"},
                                                            {"fish", R"sh(function _opbench
  {} (commandline -cp) | string match -r '.+'
end
complete -c opbench -n '_opbench >/dev/null' -f -a '(_opbench)'
)sh"}};

/// Null unless `word` names one.
const CLI::App* child_named(const CLI::App& command, const std::string& word) {
  const auto found =
      command.get_subcommands([&](const CLI::App* child) { return child->get_name() == word; });
  return found.empty() ? nullptr : found.front();
}

/// From each word that may follow `before` to its meaning. `begun` is as much of it as has been typed.
std::map<std::string, std::string> next_words(const CLI::App& program, std::span<const std::string> before,
                                              const std::string& begun) {
  const CLI::App* command = &program;
  for (; !before.empty() && child_named(*command, before.front()); before = before.subspan(1))
    command = child_named(*command, before.front());
  // With no command, the flags are those of run.
  const CLI::App& owner = command == &program ? *program.get_subcommand("run") : *command;
  const auto value_after = [&](const std::string& word) {
    const CLI::Option* flag = word.starts_with('-') ? owner.get_option_no_throw(word) : nullptr;
    return flag ? value_of(*flag) : FlagValue();
  };

  std::map<std::string, std::string> words;
  const auto offer = [&](const FlagValue& value, const std::string& prefix = "") {
    for (const std::string& choice : value.choices) words[prefix + choice];
    if (value.name == "DEVICE") words.insert({{prefix + "cpu", ""}, {prefix + "cuda", ""}});
  };
  if (std::ranges::count(before, "--") > 0) return words;
  if (const std::size_t sign = begun.find('='); sign != std::string::npos) {
    offer(value_after(begun.substr(0, sign)), begun.substr(0, sign + 1));
  } else if (begun.starts_with('-')) {
    for (const CLI::Option* flag : owner.get_options())
      for (const std::string& name : names_of_flag(*flag)) words[name] = flag->get_description();
  } else if (!before.empty()) {
    offer(value_after(before.back()));
  } else {
    for (const CLI::App* child : command->get_subcommands({}))
      words[child->get_name()] = child->get_description();
    for (const CLI::Option* option : command->get_options())
      if (option->get_positional()) offer(value_of(*option));
  }
  return words;
}

}  // namespace

void write_completions(std::ostream& out, const CLI::App& program, const std::string& line) {
  std::vector<std::string> before = text::split(line, ' ');
  std::erase(before, "");
  if (line.ends_with(' ')) before.emplace_back();
  if (before.size() < 2) return;
  const std::string& begun = before.back();
  for (const auto& [word, meaning] :
       next_words(program, std::span(before).subspan(1, before.size() - 2), begun))
    if (word.starts_with(begun)) out << word << (meaning.empty() ? "" : '\t' + meaning) << '\n';
}

void add_completion(CLI::App& program) {
  CLI::App& command =
      *program.add_subcommand("completion", "Print the script that makes Tab complete commands and flags");
  const auto* shell = command.add_option("SHELL")
                          ->description("bash, zsh or fish")
                          ->required()
                          ->check(CLI::IsMember(&completion_scripts));
  on_run(command, [shell] {
    // The program's own path spares each Tab the start of a launcher, such as pip's or scripts/opbench.
    std::cout << fmt::format(fmt::runtime(completion_scripts.at(shell->as<std::string>())),
                             text::shell_command({os::own_program(), std::string(completion_request)}));
    return Exit::ok;
  });
}

}  // namespace opbench::cli
