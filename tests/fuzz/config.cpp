// A libFuzzer harness for configs, expressions and the command line. tests/fuzz/run builds and runs it.

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>

#include "spec/expand/command_line.h"
#include "spec/expand/config.h"
#include "spec/expand/expansion.h"
#include "spec/expand/sweep.h"
#include "spec/syntax/encoding.h"
#include "spec/syntax/expression.h"
#include "text/error.h"
#include "text/strings.h"

namespace {

using namespace opbench;

/// Checking millions of cases finds nothing that a few would not.
bool is_small(const std::string& text) {
  const spec::Document document = spec::parse_document(spec::to_utf8(text), "fuzz");
  std::vector<spec::AxisOverride> none;
  const spec::SettingSweep no_flags(std::vector<std::string>{});
  for (spec::Config& config : spec::read_configs(document, none)) {
    config.swept = &no_flags;
    if (config.axes.product.size() > 50 || spec::count_cases(config, 50) > 50) return false;
  }
  return true;
}

void fuzz_config(const std::string& text) {
  if (!is_small(text)) return;
  static const std::string in_memory = "/proc/self/fd/" + std::to_string(memfd_create("config", 0));
  std::ofstream(in_memory, std::ios::binary) << text;
  const spec::Sweep sweep({.files = {in_memory}});
  try {
    std::uint64_t count = 0;
    for (const auto next = sweep.cases(); const auto one = next(); ++count) {
      // The worker and the result file see the same case.
      const Json echo = Json::parse(to_line(one->config));
      spec::parse_calls(echo);
      if (spec::content_hash(one->op_name, echo) != spec::content_hash(one->op_name, one->config))
        std::abort();
    }
    if (count != sweep.size()) std::abort();
  } catch (const InputError&) {
    std::abort();  // What was accepted must expand.
  }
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
    } else {
      fuzz_config(text);
    }
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
