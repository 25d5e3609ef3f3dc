#include "runtime/timing/kernel_records.h"

#include <ATen/record_function.h>

#include <algorithm>
#include <set>

#include "runtime/device/kineto.h"

namespace opbench::timing {
namespace {

/// No operator uses this scope, so recording it alone adds nothing to the calls that are timed.
constexpr auto delimiter_scope = at::RecordScope::LITE_INTERPRETER;
constexpr auto delimiter_label = "opbench::delimiter";
/// Kineto drops records that seem to lie outside its session, as one at the very edge may by the GPU's clock.
constexpr Milliseconds session_margin(1);

struct Record {
  std::uint64_t launch = 0, stream = 0, start_ns = 0, end_ns = 0;
  bool is_delimiter = false;
};

std::vector<Record> in_launch_order(const std::vector<torch::autograd::profiler::KinetoEvent>& events) {
  std::set<std::uint64_t> labels;
  for (const auto& event : events)
    if (event.name() == delimiter_label) labels.insert(event.correlationId());
  std::vector<Record> records;
  for (const auto& event : events) {
    if (event.deviceType() == c10::kCPU) continue;
    records.push_back({.launch = event.correlationId(),
                       .stream = static_cast<std::uint64_t>(event.deviceResourceId()),
                       .start_ns = event.startNs(),
                       .end_ns = event.startNs() + event.durationNs(),
                       .is_delimiter = labels.contains(event.linkedCorrelationId())});
  }
  std::ranges::sort(records, {}, &Record::launch);
  return records;
}

KernelRecords::Window window_after(const Record& prefill, std::span<const Record> records) {
  if (records.empty()) return {};
  const Record first = std::ranges::min(records, {}, &Record::start_ns);
  const Record last = std::ranges::max(records, {}, &Record::end_ns);
  return {.length = std::chrono::nanoseconds(last.end_ns - first.start_ns),
          .records = records.size(),
          .overtook_prefill = first.stream != prefill.stream && first.start_ns < prefill.end_ns};
}

}  // namespace

KernelRecords::KernelRecords(device::Device& device)
    : device_(device), kineto_(new device::Kineto(device, {}, {delimiter_scope})) {
  device_.occupy(session_margin);
}

KernelRecords::~KernelRecords() = default;

void KernelRecords::delimit(Milliseconds length) {
  at::RecordFunction label(delimiter_scope);
  if (label.isActive()) label.before(delimiter_label);
  device_.occupy(length);
  ++delimiters_;
}

std::vector<KernelRecords::Window> KernelRecords::stop() {
  device_.occupy(session_margin);
  device_.synchronize();
  const std::vector<Record> records = in_launch_order(kineto_->stop()->events());
  std::vector<std::size_t> delimiters;
  for (std::size_t i = 0; i < records.size(); ++i)
    if (records[i].is_delimiter) delimiters.push_back(i);
  if (delimiters.size() != delimiters_) {
    throw std::runtime_error(text::concat(
        "--metric kernel needs the profiler's kernel records, and it gave ", delimiters.size(), " of ",
        delimiters_,
        " known kernels. It cannot record under nsys, ncu or rocprof, in a libtorch without CUPTI or ROCm "
        "tracing, or where the driver forbids it. Use --metric device there"));
  }
  std::vector<Window> windows;
  for (std::size_t i = 0; i + 1 < delimiters.size(); i += 2) {
    const std::size_t open = delimiters[i], close = delimiters[i + 1];
    windows.push_back(window_after(records[open], std::span(records).subspan(open + 1, close - open - 1)));
  }
  return windows;
}

}  // namespace opbench::timing
