#include "worker/capture/ranges.h"

#include <cstdlib>
#include <string_view>
#include <vector>

#include "protocol/capture.h"
#include "worker/capture/labels.h"
#include "worker/capture/markers.h"

namespace opbench::capture {
namespace {

const std::vector<Markers>& listening_markers() {
  static const auto all = [] {
    std::vector<Markers> found{nvtx_markers(), roctx_markers()};
    std::erase_if(found, [](const Markers& markers) { return !markers.complete(); });
    return found;
  }();
  return all;
}

class Ranges : public timing::Observer {
 public:
  explicit Ranges(const spec::Case& c) : labels_(listening_markers().size()) {
    subject_.op_name = c.op_name;
    subject_.id = c.id;
    subject_.key = c.key;
    subject_.variant = c.variant;
  }

  void begin(timing::Phase phase, protocol::Pass pass) override {
    pushed_ = phase == timing::Phase::measure;
    const std::string label = call_label(subject_, phase, pass), name = range_name(subject_, pass);
    for (std::size_t i = 0; i < labels_.size(); ++i) {
      labels_[i] = listening_markers()[i].start(label.c_str());
      if (pushed_) listening_markers()[i].push(name.c_str());
    }
  }

  void end() override {
    for (std::size_t i = 0; i < labels_.size(); ++i) {
      if (pushed_) listening_markers()[i].pop();
      listening_markers()[i].stop(labels_[i]);
    }
  }

 private:
  spec::Case subject_;
  std::vector<std::uint64_t> labels_;
  bool pushed_ = false;
};

/// What a tool leaves in the environment of the program that it starts.
struct Sign {
  const char* variable;
  std::string_view contains;
  const char* tool;
};

constexpr Sign signs[] = {{"NSYS_PROFILING_SESSION_ID", "", "nsys"},
                          {"NV_COMPUTE_PROFILER_PERFWORKS_DIR", "", "ncu"},
                          {"NV_NSIGHT_INJECTION_PORT_BASE", "", "ncu"},
                          {"NVTX_INJECTION64_PATH", "", "an NVTX tool"},
                          {"LD_PRELOAD", "rocprof-sys", "rocprof-sys"},
                          {"LD_PRELOAD", "omnitrace", "rocprof-sys"},
                          {"LD_PRELOAD", "rocprofiler-sdk-tool", "rocprofv3"},
                          {"ROCP_TOOL_LIBRARIES", "", "rocprofv3"},
                          {"ROCP_TOOL_LIB", "", "rocprof"},
                          {"HSA_TOOLS_LIB", "rocprofiler", "rocprof"},
                          {"PERF_BUILDID_DIR", "", "perf"}};

}  // namespace

std::unique_ptr<timing::Observer> ranges_for(const spec::Case& c) {
  if (listening_markers().empty()) return std::make_unique<timing::Observer>();
  return std::make_unique<Ranges>(c);
}

std::optional<std::string> active_profiler() {
  for (const Sign& sign : signs) {
    const char* value = std::getenv(sign.variable);
    if (value != nullptr && *value != 0 &&
        std::string_view(value).find(sign.contains) != std::string_view::npos)
      return sign.tool;
  }
  return std::nullopt;
}

}  // namespace opbench::capture
