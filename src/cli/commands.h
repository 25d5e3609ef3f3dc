#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

#include "report/tables/table.h"

namespace opbench::cli {

/// `git bisect run` skips a commit at 125, stops at 128 and over, and takes any other failure for a bad
/// commit.
enum class Exit {
  ok = 0,
  failed = 1,
  bad_input = 2,
  skip_commit = 125,
  stop_bisect = 128,
  interrupted = 130
};

/// Makes `action` what `command` does once the whole command line has been parsed.
void on_run(CLI::App& command, std::function<Exit()> action);

void add_format_flag(CLI::App& command, report::Format& format);

/// For a count or a place in a list.
CLI::Validator at_least_one();

/// A flag that may be repeated. Each value is kept whole, commas and brackets too.
CLI::Option* add_repeated(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                          const std::string& help);

/// A repeated flag whose values are NAME=VALUE.
CLI::Option* add_environment_flag(CLI::App& command, const std::string& name,
                                  std::vector<std::string>& entries, const std::string& help);

/// The flags that `command` was given, as words that would give them again, less those named.
std::vector<std::string> words_of(const CLI::App& command, const std::vector<std::string>& left_out);
/// The same after the program, the command and its positional arguments.
std::vector<std::string> command_line(const CLI::App& command, const std::vector<std::string>& left_out = {});

/// False, too, for a flag that `command` does not have.
bool was_given(const CLI::App& command, const std::string& flag);

// Each adds its subcommands to the program, and lives in the folder or file of that name.
void add_run(CLI::App& program);
void add_merge(CLI::App& program);
void add_submit(CLI::App& program);
void add_doctor(CLI::App& program);
void add_ops(CLI::App& program);
void add_report(CLI::App& program);
void add_compare(CLI::App& program);
void add_ab(CLI::App& program);
void add_trend(CLI::App& program);
void add_trace(CLI::App& program);
void add_replay(CLI::App& program);
void add_diff(CLI::App& program);
void add_completion(CLI::App& program);

}  // namespace opbench::cli
