#pragma once

#include <string>
#include <vector>

namespace opbench::cli {

/// What a command's help opens with.
struct Introduction {
  struct Example {
    std::string purpose, command;
  };
  std::vector<Example> examples;
  std::vector<std::string> common_flags;
};

/// `command` is as it is typed: "opbench trace link". Every command must have one.
const Introduction& introduction_to(const std::string& command);

}  // namespace opbench::cli
