#include "profilers/batches/installed_tools.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "text/strings.h"

namespace opbench::profilers {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> find_tool(const Tool& tool, const std::string& bin) {
  if (!bin.empty()) return find_installed(bin);
  for (const auto& name : tool.programs) {
    if (auto found = find_installed(name)) return found;
  }
  return tool.find_elsewhere ? tool.find_elsewhere() : std::nullopt;
}

bool mentions(const std::string& output, std::string_view phrase) {
  return text::lower(output).find(phrase) != std::string::npos;
}

std::string version_in(const std::string& output) {
  for (const auto& line : text::split(output, '\n')) {
    if (mentions(line, "version") && !mentions(line, "-version") &&
        line.find_first_of("0123456789") != std::string::npos)
      return std::string(text::trim(line));
  }
  return "";
}

constexpr std::string_view python_advice =
    "It is a Python program, and the python3 on PATH lacks its packages; an active conda environment is the "
    "usual cause. Deactivate it, or give the tool its own with --profiler-env PATH=/usr/bin:/bin";
constexpr std::string_view option_advice = "Check its args file against this version's --help";

/// Phrases that any tool may print, with their remedies.
constexpr std::pair<std::string_view, std::string_view> general_remedies[] = {
    {"package was not found in the current execution environment", python_advice},
    {"nameerror: name", python_advice},
    {"modulenotfounderror", python_advice},
    {"importerror", python_advice},
    {"renamed to", "The tool has a new name. Give that with its -bin flag"},
    {"unrecognized arguments", option_advice},
    {"unrecognised option", option_advice},
    {"unrecognized option", option_advice},
    {"unknown option", option_advice},
    {"wrong option", option_advice}};

}  // namespace

Strings with_folder_on_path(Strings environment, const fs::path& program) {
  const char* ours = std::getenv("PATH");
  std::string path = ours != nullptr ? ours : "/usr/bin:/bin";
  for (const std::string& entry : environment) {
    if (entry.starts_with("PATH=")) path = entry.substr(entry.find('=') + 1);
  }
  const std::string folder = program.parent_path();
  if (std::ranges::count(text::split(path, ':'), folder) == 0)
    environment.push_back("PATH=" + path + ':' + folder);
  return environment;
}

ToolStatus examine(Tool& tool, const std::string& bin, const Strings& environment) {
  ToolStatus status{.name = tool.name};
  const char* from_variable = std::getenv(tool.bin_variable.c_str());
  const std::string wanted = bin.empty() && from_variable != nullptr ? from_variable : bin;
  const auto found = find_tool(tool, wanted);
  if (!found) {
    const auto other = wanted.empty() ? std::nullopt : find_tool(tool, "");
    status.detail = fmt::format("{} was not found. {}. Name the program with --{}-bin",
                                wanted.empty() ? text::join(tool.programs, " or ") : wanted,
                                other ? "There is " + other->string() : tool.install, tool.name);
    return status;
  }
  status.program = fs::absolute(*found);
  if (tool.adapt_to) tool.adapt_to(tool, *found);
  try {
    const auto probe = os::run({{status.program, tool.probe},
                                Strings{"LC_ALL=C"} + with_folder_on_path(environment, status.program)},
                               Seconds(60));
    status.starts = probe.ok() || (tool.probe_fails && mentions(probe.output, "usage:"));
    status.detail =
        status.starts ? version_in(probe.output)
                      : fmt::format("{} {} {}:\n{}\n{}", status.program.string(), tool.probe,
                                    probe.timed_out ? "did not end" : probe.ending.describe(),
                                    output_tail(probe.output),
                                    remedy_for(tool, probe.output)
                                        .value_or("Repair it, or name another with --" + tool.name + "-bin"));
  } catch (const std::system_error& error) {
    status.detail = error.what();
  }
  return status;
}

std::vector<protocol::Finding> diagnose_tools() {
  using enum protocol::Health;
  std::vector<protocol::Finding> findings;
  for (Tool& tool : all_tools()) {
    const auto [name, program, starts, detail] = examine(tool, "", {});
    if (program.empty())
      findings.push_back({name, skipped, detail});
    else if (!starts)
      findings.push_back({name, note, "it does not start. " + detail});
    else
      findings.push_back({name, ok, program.string() + " starts" + (detail.empty() ? "" : ": ") + detail});
  }
  return findings;
}

std::optional<std::string> remedy_for(const Tool& tool, const std::string& output) {
  for (const auto& [phrase, advice] : tool.remedies) {
    if (mentions(output, phrase)) return advice;
  }
  for (const auto& [phrase, advice] : general_remedies) {
    if (mentions(output, phrase)) return std::string(advice);
  }
  return std::nullopt;
}

std::string output_tail(const std::string& output) {
  Strings lines, kept;
  for (const auto& line : text::split(output, '\n')) {
    // A progress bar redraws its line, and the worker's replies are no news.
    const auto last = text::trim(line).substr(text::trim(line).rfind('\r') + 1);
    if (!last.empty() && !last.starts_with("{\"reply\"") && !last.starts_with("{\"failure\""))
      lines.emplace_back(last.substr(0, 500));
  }
  constexpr std::size_t most = 8;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool early_error =
        kept.size() < most && (mentions(lines[i], "error") || mentions(lines[i], "batch.jsonl:"));
    if (early_error || i + most >= lines.size()) kept.push_back("  " + lines[i]);
  }
  return kept.empty() ? "  (it printed nothing)" : text::join(kept, "\n");
}

}  // namespace opbench::profilers
