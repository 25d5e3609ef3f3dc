#include <spdlog/spdlog.h>

#include <algorithm>
#include <deque>
#include <iostream>

#include "cli/run.h"
#include "profilers/profiles.h"

namespace opbench::cli {
namespace {

struct ToolFlags {
  profilers::Tool tool;
  bool wanted = false;
  profilers::ToolOptions options;
  std::vector<const CLI::Option*> own_flags;
};

struct ProfileFlags {
  profilers::TraceOptions traces;
  bool cupti = false, cupti_per_kernel = false;
  std::string cupti_metrics = "kineto__cuda_core_flops";
  bool explain = false, backtrace = false;
  std::string batch_file;
  std::deque<ToolFlags> tools;
  profilers::BatchOptions batch;
  std::vector<const CLI::Option*> batch_flags;
};

void add_capture_flags(CLI::App& command, ProfileFlags& flags) {
  const auto add = [&](const std::string& name, bool& value, const std::string& help) {
    return command.add_flag(name, value, help)->group("Capture, after the timing");
  };
  add("--explain", flags.explain, "Print the tree of operators and kernels that each call runs");
  add("--backtrace", flags.backtrace, "--explain, with each leaf's native stack");
  add("--et", flags.traces.et, "Write an execution trace, RESULT_et.json");
  add("--eg", flags.traces.eg, "The same under its old name, RESULT_eg.json");
  add("-p,--profile", flags.traces.kineto, "Write a Kineto trace for Perfetto, RESULT_trace.json");
  CLI::Option* cupti = add("--cupti-profiler", flags.cupti, "-p, with CUPTI's counters in the trace");
  command.add_option("--cupti-profiler-metrics", flags.cupti_metrics, "The counters")
      ->type_name("NAME,...")
      ->capture_default_str()
      ->group(cupti->get_group());
  add("--cupti-profiler-measure-per-kernel", flags.cupti_per_kernel, "Read them for each kernel");
}

void add_tool_flags(CLI::App& command, ToolFlags& flags) {
  const auto& tool = flags.tool;
  const std::string name = "--" + tool.name;
  command.add_flag(name, flags.wanted, "Run the cases again under " + tool.title)
      ->group("Profilers, after the timing");
  const auto add = [&](const std::string& suffix, auto& value, const std::string& type,
                       const std::string& help) {
    CLI::Option* option = command.add_option(name + suffix, value, help);
    flags.own_flags.push_back(option);
    return option->type_name(type)->group("Each profiler's options");
  };
  add("-bin", flags.options.bin, "PATH", "The program [" + text::join(tool.programs, ", ") + "]");
  add("-args-file", flags.options.args_file, "FILE", "More arguments for it");
  add("-warmup", flags.options.warmup, "N", text::concat("Calls before the range [", tool.warmup, "]"))
      ->check(CLI::Range(0, 1'000'000).description(""));
  add("-iteration", flags.options.iteration, "N",
      "Calls within it [" +
          (tool.least_time > 0 ? text::concat("enough for ", tool.least_time, " s")
                               : text::concat(tool.iteration)) +
          "]")
      ->check(CLI::Range(1, 1'000'000).description(""));
}

void add_batch_flags(CLI::App& command, ProfileFlags& flags) {
  const auto add = [&](const std::string& name, auto& value, const std::string& type,
                       const std::string& help) {
    return command.add_option(name, value, help)->type_name(type)->group("Profilers, after the timing");
  };
  std::string batch_sizes = text::concat(profilers::Tool().batch_size);
  for (const ToolFlags& one : flags.tools) {
    if (one.tool.batch_size != profilers::Tool().batch_size)
      batch_sizes += text::concat("; ", one.tool.name, ": ", one.tool.batch_size);
  }
  flags.batch_flags = {
      add("--run-batch-size", flags.batch.size, "N",
          "Cases for each start of a profiler [" + batch_sizes + "]")
          ->check(CLI::Range(1, 10'000'000).description("")),
      add("--batch-cuda-device", flags.batch.device, "N", "The one GPU that a batch sees [that of -d]")
          ->check(CLI::Range(0, 1023).description("")),
      add("--batch-cmd", flags.batch.command, "COMMAND",
          "What a profiler starts, with the batch file added [the worker]"),
      add_environment_flag(command, "--profiler-env", flags.batch.environment,
                           "Set in a profiler's environment")
          ->group("Profilers, after the timing")};
  add("--emit-batch", flags.batch_file, "FILE",
      "Write the cases for `TOOL opbench-worker FILE`; -w 0 -i 0 skips the timing");
}

void add_profiles(const ProfileFlags& flags, std::ostream& out, sweep::FollowUps& follow_ups) {
  if (!flags.batch_file.empty()) follow_ups.push_back(profilers::emit_batch(flags.batch_file));
  auto traces = flags.traces;
  if (flags.cupti) traces.cupti = {text::split(flags.cupti_metrics, ','), flags.cupti_per_kernel};
  traces.kineto |= flags.cupti;
  if (traces.eg || traces.et || traces.kineto) follow_ups.push_back(profilers::record_traces(traces));
  if (flags.explain || flags.backtrace) follow_ups.push_back(profilers::explain_calls(flags.backtrace, out));
  for (const ToolFlags& one : flags.tools) {
    if (one.wanted) follow_ups.push_back(profilers::profile_under(one.tool, one.options, flags.batch, out));
  }
}

/// Scripts written for PARAM pass a tool's options whether they use the tool or not, so this only warns.
void warn_of_idle_options(const CLI::App& command, const ProfileFlags& flags) {
  const auto warn = [](const CLI::Option* option, const std::string& needed) {
    if (option->count() > 0) spdlog::warn("{} does nothing without {}", option->get_name(), needed);
  };
  for (const ToolFlags& one : flags.tools) {
    for (const CLI::Option* option : one.own_flags)
      if (!one.wanted) warn(option, "--" + one.tool.name);
  }
  for (const char* name : {"--cupti-profiler-metrics", "--cupti-profiler-measure-per-kernel"})
    if (!flags.cupti) warn(command.get_option(name), "--cupti-profiler");
  for (const CLI::Option* option : flags.batch_flags)
    if (std::ranges::none_of(flags.tools, &ToolFlags::wanted))
      warn(option, "a profiler, such as --nsys or --perf");
}

}  // namespace

FollowUpMaker add_profile_flags(CLI::App& command) {
  const auto flags = std::make_shared<ProfileFlags>();
  add_capture_flags(command, *flags);
  for (auto& tool : profilers::all_tools()) flags->tools.push_back({std::move(tool)});
  for (ToolFlags& tool : flags->tools) add_tool_flags(command, tool);
  add_batch_flags(command, *flags);
  return [flags, &command](sweep::FollowUps& follow_ups) {
    warn_of_idle_options(command, *flags);
    // Where standard output is for a program to read, trees and kernels go beside the log.
    const CLI::Option* format = command.get_option_no_throw("--format");
    const bool for_people =
        format == nullptr || format->empty() || text::lower(format->results().back()) == "table";
    add_profiles(*flags, for_people ? std::cout : std::cerr, follow_ups);
  };
}

}  // namespace opbench::cli
