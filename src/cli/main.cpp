#include <fmt/format.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <span>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "os/interrupt.h"
#include "os/output.h"
#include "protocol/version.h"
#include "report/tables/terminal.h"
#include "text/error.h"
#include "text/strings.h"
#include "text/suggest.h"

namespace opbench::cli {
namespace {

void add_program_flags(CLI::App& command) {
  command.get_help_ptr()->description("Print this help; -h prints only the common flags");
  command.set_version_flag("--version", fmt::format("opbench {} ({})", release, commit), "Print the version");
  const auto set_level = [](const std::string& name) { spdlog::set_level(spdlog::level::from_str(name)); };
  command.add_option_function<std::string>("-l,--log-level", set_level, "What to log on stderr [info]")
      ->transform(CLI::IsMember({"debug", "info", "warning", "error", "critical"}, CLI::ignore_case))
      // PARAM takes all the names of Python's logging.
      ->transform(CLI::Transformer(
                      std::map<std::string, std::string>{
                          {"warn", "warning"}, {"fatal", "critical"}, {"notset", "debug"}},
                      CLI::ignore_case)
                      .description(""))
      ->trigger_on_parse();
  for (CLI::App* child : command.get_subcommands({}))
    if (!child->get_name().empty()) add_program_flags(*child);
}

bool looks_like_flag(const std::string& word) {
  return word.size() > 1 && word[0] == '-' && word != "-inf" && (word[1] == '-' || std::isalpha(word[1]));
}

/// PARAM's parser takes any unambiguous start of one of its own flags, as --iter for --iteration.
std::string unabbreviated(const CLI::App& run, const std::string& word) {
  const std::string start = word.substr(0, word.find('='));
  if (!start.starts_with("--") || run.get_option_no_throw(start) != nullptr) return word;
  auto flags = text::split(
      "--config --warmup --iteration --backward --device --output-prefix --resume-id --stop_id --append "
      "--cuda-l2-cache --cuda-graph --ncu --ncu-bin --ncu-args-file --ncu-warmup --ncu-iteration --nsys "
      "--nsys-bin --nsys-args-file --nsys-warmup --nsys-iteration --run-batch-size --batch-cuda-device "
      "--batch-cmd --exec-mode --profile --cupti-profiler --cupti-profiler-metrics "
      "--cupti-profiler-measure-per-kernel --et --eg --pt2-model --log-level --version",
      ' ');
  std::erase_if(flags, [&](const std::string& flag) { return !flag.starts_with(start); });
  return flags.size() == 1 ? flags[0] + word.substr(start.size()) : word;
}

/// The command line as CLI11 wants it: last word first, with a command, and with no free words after --op,
/// which it would split at their brackets.
std::vector<std::string> words_to_parse(const CLI::App& program, std::span<char*> given) {
  std::vector<std::string> words, commands;
  if (std::ranges::count(given, std::string_view("--op")) > 1)
    throw InputError("--op takes one call. Put several in a config, or vary one with --axis");
  bool in_call = false;
  for (const std::string word : given) {
    in_call = word == "--op" || (in_call && !looks_like_flag(word));
    if (word != "--op") words.push_back(in_call ? "--op=" + word : word);
  }
  for (const CLI::App* command : program.get_subcommands({})) commands.push_back(command->get_name());
  // Only the log level may come before a command.
  const bool level_first = words.front().starts_with("-l") || words.front().starts_with("--log-level");
  const bool level_apart = words.front() == "-l" || words.front() == "--log-level";
  const std::size_t place = level_first + level_apart;
  if (place >= words.size() || looks_like_flag(words[place])) {
    words.insert(words.begin(), "run");
  } else if (std::ranges::count(commands, words[place]) == 0) {
    throw InputError(fmt::format("\"{}\" is no command. There are: {}. A config goes after -c.{}",
                                 words[place], text::join(commands, ", "),
                                 text::did_you_mean(words[place], commands)));
  }
  if (words.front() == "run")
    for (std::string& word : words) word = unabbreviated(*program.get_subcommand("run"), word);
  return {words.rbegin(), words.rend()};
}

Exit run_program(std::span<char*> given) {
  CLI::App program("Times PyTorch operators. With no command, the flags are those of run", "opbench");
  for (const auto add : {add_run, add_ops, add_report, add_merge, add_compare, add_ab, add_trend, add_trace,
                         add_replay, add_diff, add_doctor, add_submit, add_completion})
    add(program);
  add_program_flags(program);
  program.require_subcommand(1);

  if (given.size() == 2 && given[0] == completion_request) {
    write_completions(std::cout, program, given[1]);
    return Exit::ok;
  }
  const std::string only = given.size() == 1 ? given[0] : "";
  if (given.empty() || only == "-h" || only == "--help" || only == "--op") {
    const bool asked = only.starts_with("-h") || only.starts_with("--h");
    (asked ? std::cout : std::cerr) << help_text(program, HelpLength::brief);
    return asked ? Exit::ok : Exit::bad_input;
  }
  try {
    program.parse(words_to_parse(program, given));
    return Exit::ok;
  } catch (const CLI::CallForHelp&) {
    const CLI::App* command = &program;
    while (!command->get_subcommands().empty()) command = command->get_subcommands().back();
    const bool full = std::ranges::count(given, std::string_view("-h")) == 0;
    std::cout << help_text(*command, full ? HelpLength::full : HelpLength::brief);
    return Exit::ok;
  } catch (const CLI::RuntimeError& status) {
    return static_cast<Exit>(status.get_exit_code());
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? Exit::ok : Exit::bad_input;
  }
}

void check_standard_output() {
  if (std::cout.flush()) return;
  // A stream forgets why it failed, and another write tells.
  throw os::WriteError("standard output", os::Descriptor(dup(STDOUT_FILENO)).write_all("\n") ? EIO : errno);
}

}  // namespace
}  // namespace opbench::cli

int main(int argc, char** argv) {
  using opbench::cli::Exit;
  opbench::os::make_writing_safe();
  const auto colour =
      opbench::report::colour_is_wanted() ? spdlog::color_mode::automatic : spdlog::color_mode::never;
  spdlog::set_default_logger(spdlog::stderr_color_mt("opbench", colour));
  spdlog::set_pattern("%^%l%$: %v");
  // A slip in the flags says nothing about a commit.
  const bool bisecting = std::count(argv + 1, argv + argc, std::string_view("--bisect")) > 0;
  try {
    const Exit status = opbench::cli::run_program({argv + 1, argv + argc});
    opbench::cli::check_standard_output();
    return static_cast<int>(bisecting && status == Exit::bad_input ? Exit::stop_bisect : status);
  } catch (const opbench::os::Interrupted&) {
    spdlog::warn("interrupted");
    return static_cast<int>(Exit::interrupted);
  } catch (const std::exception& error) {
    // The reason for an exit status is shown at every log level.
    spdlog::set_level(spdlog::level::err);
    spdlog::error("{}", error.what());
    const bool failed_write = dynamic_cast<const opbench::os::WriteError*>(&error) != nullptr;
    return static_cast<int>(bisecting ? Exit::stop_bisect : failed_write ? Exit::failed : Exit::bad_input);
  }
}
