// A libFuzzer harness for configs, expressions and the command line. tests/fuzz/run builds and runs it.
//
// An input's first character says what it is: = an expression, - the words of --op, + flags and then a config
// or a KernelBench problem, and any other a config.

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>

#include "spec/case/python_name.h"
#include "spec/expand/command_line.h"
#include "spec/expand/config.h"
#include "spec/expand/expansion.h"
#include "spec/expand/problems.h"
#include "spec/expand/sweep.h"
#include "spec/syntax/encoding.h"
#include "spec/syntax/expression.h"
#include "text/error.h"
#include "text/strings.h"

namespace {

using namespace opbench;

std::vector<spec::AxisOverride> axes_of(const spec::Sources& flags) {
  std::vector<spec::AxisOverride> axes;
  for (const std::string& flag : flags.axis_overrides) axes.push_back(spec::parse_axis_override(flag));
  return axes;
}

/// Checking millions of cases finds nothing that a few would not.
bool is_small(const std::string& text, const spec::Sources& flags) {
  const spec::Document document = spec::parse_document(spec::to_utf8(text), "fuzz");
  std::vector<spec::AxisOverride> axes = axes_of(flags);
  const spec::SettingSweep swept(flags.settings);
  for (spec::Config& config : spec::read_configs(document, axes)) {
    config.swept = &swept;
    if (config.axes.product.size() > 50 || spec::count_cases(config, 50) > 50) return false;
  }
  return true;
}

void fuzz_config(const std::string& text, spec::Sources flags = {}) {
  if (!is_small(text, flags)) return;
  static const std::string in_memory = "/proc/self/fd/" + std::to_string(memfd_create("config", 0));
  std::ofstream(in_memory, std::ios::binary) << text;
  flags.files = {in_memory};
  const spec::Sweep sweep(flags);
  try {
    std::uint64_t count = 0;
    for (const auto next = sweep.cases(); const auto one = next(); ++count) {
      // The worker and the result file see the same case.
      const Json echo = Json::parse(to_line(one->config));
      spec::parse_calls(echo);
      if (spec::content_hash(one->op_name, echo) != spec::content_hash(one->op_name, one->config))
        std::abort();
      if (Json::parse(to_line(Json(one->settings))).get<spec::CaseSettings>() != one->settings) std::abort();
      spec::python_source(*one);
    }
    if (count != sweep.size()) std::abort();
  } catch (const InputError&) {
    std::abort();  // What was accepted must expand.
  }
}

/// Each flag has a line of its own. The other lines are a config if they begin with a brace.
void fuzz_flags(const std::string& text) {
  spec::Sources flags;
  std::string file;
  for (const std::string& line : text::split(text, '\n')) {
    auto* values = line.starts_with("--variant ") ? &flags.variants
                   : line.starts_with("--set ")   ? &flags.settings
                   : line.starts_with("--axis ")  ? &flags.axis_overrides
                                                  : nullptr;
    if (values != nullptr) {
      values->push_back(line.substr(line.find(' ') + 1));
    } else {
      file += line + '\n';
    }
  }
  fuzz_config(file.starts_with('{') ? file : to_line(spec::problem_config("1_p.py", file, axes_of(flags))),
              flags);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  try {
    if (text.starts_with('=')) {
      spec::evaluate(spec::parse_expression(text.substr(1), {"K", "T", "S"}),
                     {{7, "half", Json::array({2, 3})}, "cpu"});
    } else if (text.starts_with('-')) {
      const auto words = text::split(text.substr(1), '\n');
      fuzz_config(to_line(spec::inline_config(words, {spec::parse_axis_override(words.back())})));
    } else if (text.starts_with('+')) {
      fuzz_flags(text.substr(1));
    } else {
      fuzz_config(text);
    }
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
