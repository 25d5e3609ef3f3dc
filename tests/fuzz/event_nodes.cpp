// A libFuzzer target for the calls of a Kineto trace: its inputs, which are text, and their fit to schemas.
// Any input must give calls or an InputError.
#include "trace/calls/event_nodes.h"

#include <cstdint>
#include <string>
#include <utility>

#include "trace/calls/call_config.h"
#include "trace/read/load.h"

namespace {

std::vector<std::string> schemas() {
  return {"aten::to.device(Tensor(a) self, Device device, ScalarType dtype, bool copy=False) -> Tensor(a)",
          "aten::to.other(Tensor(a) self, Tensor other, MemoryFormat? memory_format=None) -> Tensor(a)",
          "aten::cat(Tensor[] tensors, int dim=0) -> Tensor",
          "aten::convolution(Tensor input, Tensor weight, SymInt[] stride=[1, 1]) -> Tensor",
          R"(aten::f(Tensor self, Scalar value, float[]? scales, *, str mode="none") -> Tensor)"};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace trace = opbench::trace;
  std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto visit = [](const trace::Trace& loaded) {
    const auto* timeline = std::get_if<trace::Timeline>(&loaded.content);
    if (timeline == nullptr) return;
    trace::ExecutionTrace nodes;
    trace::make_event_nodes(*timeline, schemas, nodes);
    for (const trace::Call& call : trace::top_level_calls(nodes, trace::choose_step(nodes, "all"),
                                                          {.for_cpu = true, .keep_backends = true}))
      trace::CallConfig{"cpu"}.input(call);
  };
  try {
    trace::for_each_trace(trace::Member{"input", false, [&] { return std::exchange(text, {}); }},
                          {.keep_inputs = true}, visit);
  } catch (const opbench::InputError&) {
    return 0;
  }
  return 0;
}
