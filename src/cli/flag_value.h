#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

// What help and completion need to know of a flag, read from its definition.
namespace opbench::cli {

struct FlagValue {
  std::string name;                  ///< "FILE". Empty for a flag that takes no value.
  std::vector<std::string> choices;  ///< Empty unless it must be one of a list.
  bool optional = false;
};

/// Choices are those of a CLI::IsMember, or of a type name such as "on|off".
FlagValue value_of(const CLI::Option& option);

/// "-c", "--config". None for a positional argument.
std::vector<std::string> names_of_flag(const CLI::Option& option);

}  // namespace opbench::cli
