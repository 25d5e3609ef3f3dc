#include "cli/commands.h"

#include <algorithm>
#include <cerrno>
#include <map>

namespace opbench::cli {

void on_run(CLI::App& command, std::function<Exit()> action) {
  command.callback([action = std::move(action)] {
    if (const auto status = action(); status != Exit::ok) throw CLI::RuntimeError(static_cast<int>(status));
  });
}

void add_format_flag(CLI::App& command, report::Format& format) {
  using enum report::Format;
  static const std::map<std::string, report::Format> formats{
      {"table", table}, {"csv", csv}, {"markdown", markdown}, {"json", json}};
  command
      .add_option_function<std::string>(
          "--format", [&format](const std::string& name) { format = formats.at(name); },
          "How to print tables [table]")
      ->check(CLI::IsMember(formats));
}

CLI::Validator at_least_one() {
  const auto complaint = [](const std::string& given) {
    const bool digits = given.find_first_not_of("0123456789") == std::string::npos;
    return digits && given.find_first_not_of('0') != std::string::npos
               ? std::string()
               : "needs a whole number from 1 up, not " + given;
  };
  return {complaint, ""};
}

CLI::Option* add_repeated(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                          const std::string& help) {
  const auto keep = [&values](const CLI::results_t& given) {
    values = given;
    return true;
  };
  return command.add_option(name, keep, help)->take_all()->type_name("TEXT");
}

CLI::Option* add_environment_flag(CLI::App& command, const std::string& name,
                                  std::vector<std::string>& entries, const std::string& help) {
  const auto is_assignment = [](const std::string& entry) {
    const std::size_t sign = entry.find('=');
    return sign != 0 && sign != std::string::npos ? std::string() : '"' + entry + "\" is not NAME=VALUE";
  };
  return add_repeated(command, name, entries, help)->type_name("NAME=VALUE")->check(is_assignment);
}

std::vector<std::string> words_of(const CLI::App& command, const std::vector<std::string>& left_out) {
  std::vector<std::string> words;
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    if (option->get_positional() || std::ranges::count(left_out, name) > 0) continue;
    for (const auto& value : option->results())
      words.push_back(option->get_items_expected_max() == 0 ? name : name + '=' + value);
  }
  return words;
}

std::vector<std::string> command_line(const CLI::App& command, const std::vector<std::string>& left_out) {
  std::vector<std::string> words{program_invocation_name, command.get_name()};
  for (const CLI::Option* option : command.get_options())
    if (option->get_positional())
      words.insert(words.end(), option->results().begin(), option->results().end());
  for (auto& word : words_of(command, left_out)) words.push_back(std::move(word));
  return words;
}

bool was_given(const CLI::App& command, const std::string& flag) {
  const CLI::Option* option = command.get_option_no_throw(flag);
  return option != nullptr && option->count() > 0;
}

}  // namespace opbench::cli
