// A libFuzzer target for the trace readers and their repairs. Any input must load or give an InputError,
// and the outcome must not depend on where the blocks of the stream end.
#include <cstdlib>
#include <string>

#include "trace/read/load.h"
#include "trace/read/values.h"

namespace {

std::string outcome(std::string_view text, std::size_t block_size) {
  namespace trace = opbench::trace;
  std::string seen;
  const trace::Blocks blocks = [&] {
    const std::string_view block = text.substr(0, block_size);
    text.remove_prefix(block.size());
    return block;
  };
  const auto visit = [&](const trace::Trace& loaded) {
    if (const auto* nodes = std::get_if<trace::ExecutionTrace>(&loaded.content)) {
      for (const auto& [id, json] : nodes->node_json) seen += json;
      for (const trace::Node& node : nodes->nodes) seen += trace::shapes_text(trace::inputs_of(*nodes, node));
    } else {
      const auto& timeline = std::get<trace::Timeline>(loaded.content);
      for (const trace::Span& span : timeline.spans)
        seen += timeline.name_of(span) + std::to_string(span.self.count());
    }
  };
  try {
    trace::for_each_trace(trace::Member{"input", false, blocks},
                          {.keep_json = true, .warn = [&](const std::string& w) { seen += w; }}, visit);
  } catch (const opbench::InputError& error) {
    seen += error.what();
  }
  return seen;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // The reader looks 4096 bytes ahead at the start, so the padding puts the input beyond its first window.
  const std::string text =
      "{" + std::string(4096, ' ') + std::string(reinterpret_cast<const char*>(data), size);
  if (outcome(text, text.size()) != outcome(text, 61)) std::abort();
  return 0;
}
