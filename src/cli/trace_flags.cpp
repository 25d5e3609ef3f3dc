#include "cli/trace_flags.h"

#include <spdlog/spdlog.h>

#include "report/tables/cell_text.h"

namespace opbench::cli {

void add_load_flags(CLI::App& command, trace::LoadOptions& options) {
  options.warn = [](const std::string& warning) {
    spdlog::warn("{}", report::readable(warning, report::Unit::plain));
  };
  command
      .add_option_function<std::string>(
          "--ranks", [&options](const std::string& list) { options.ranks = trace::Ranks(list); },
          "The ranks to read from a folder or an archive, such as 0,2,4-7")
      ->type_name("LIST");
  command
      .add_option_function<std::int64_t>(
          "--max-size", [&options](std::int64_t bytes) { options.max_bytes = bytes; },
          "What a compressed file may inflate to. Default: 200 times its size, from 256MiB to 16GiB")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true));
}

void add_step_flag(CLI::App& command, std::string& step) {
  command.add_option("--step", step, "The N of a label ProfilerStep#N, or first, or all")
      ->type_name("STEP")
      ->capture_default_str();
}

void add_occurrence_flag(CLI::App& command, trace::LinkOptions& options) {
  command
      .add_option("--occurrence", options.occurrence, "Which of several matching steps to take times from")
      ->check(at_least_one());
}

}  // namespace opbench::cli
