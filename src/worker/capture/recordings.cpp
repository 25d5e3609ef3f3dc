#include "worker/capture/recordings.h"

#include <unistd.h>

#include "spec/case/dtype.h"
#include "text/strings.h"
#include "worker/capture/calls.h"
#include "worker/capture/labels.h"
#include "worker/capture/observers.h"

namespace opbench::capture {
namespace {

using torch::autograd::profiler::KinetoEvent;

void run_labelled(WatchedCase& watched, Labels& labels, const worker::Session& session) {
  labels.open(session.setup.device);
  try {
    for (const auto pass : watched.passes()) watched.run(pass);
  } catch (...) {
    labels.close();  // Before the observers that it reports to are gone.
    throw;
  }
  labels.close();
}

/// Kineto names a dtype as the C++ compiler does.
std::string dtype_name(const std::string& type) {
  for (int index = 0; index < static_cast<int>(c10::ScalarType::Undefined); ++index) {
    const auto dtype = static_cast<c10::ScalarType>(index);
    if (c10::scalarTypeToTypeMeta(dtype).name() != type) continue;
    if (const auto* known = spec::find_dtype(c10::toString(dtype))) return std::string(known->name);
  }
  return "";
}

std::vector<std::string> inputs_of(const KinetoEvent& event) {
  std::vector<std::string> inputs;
  const auto types = event.dtypes();
  const auto shapes = event.shapes();
  const auto values = event.concreteInputs();
  for (std::size_t i = 0; i < std::min(types.size(), shapes.size()); ++i) {
    if (const auto dtype = dtype_name(types[i]); !dtype.empty())
      inputs.push_back(dtype + "[" + text::join(shapes[i], ",") + "]");
    else if (i < values.size() && !values[i].isNone())
      inputs.push_back(text::concat(values[i]));
    else
      inputs.push_back(types[i].empty() ? "_" : types[i]);
  }
  while (!inputs.empty() && inputs.back() == "_") inputs.pop_back();
  return inputs;
}

/// The host's other events are calls to the GPU's runtime, whose ids would be mistaken for operators'.
bool is_operator_or_label(const KinetoEvent& event) {
  // Of libkineto::ActivityType, whose header not every libtorch has.
  constexpr int cpu_op = 0, user_annotation = 1;
  return event.activityType() == cpu_op || event.activityType() == user_annotation;
}

}  // namespace

std::int64_t write_traces(protocol::Capture request, worker::Session& session) {
  // Kineto would show a GPU's flush, which is no operator and cannot be hidden.
  if (session.device->asynchronous()) {
    request.calls.settings.cache = protocol::Cache::warm;
    request.calls.settings.rotate.reset();
  }
  Labels labels(request.calls.subject);
  WatchedCase watched(request.calls, session, labels);
  std::optional<ExecutionTraceObserver> execution_trace;
  std::optional<device::Kineto> kineto;
  if (!request.execution_trace.empty())
    execution_trace.emplace(request.execution_trace, request.calls.warmup + request.calls.iteration);
  if (!request.kineto_trace.empty())
    kineto.emplace(*session.device, counters_for(request.cupti, *session.device));
  run_labelled(watched, labels, session);
  if (kineto) kineto->stop()->save(request.kineto_trace);
  return getpid();
}

std::vector<protocol::Event> record_events(const protocol::Calls& calls, worker::Session& session) {
  Labels labels(calls.subject);
  WatchedCase watched(calls, session, labels);
  device::Kineto kineto(*session.device);
  run_labelled(watched, labels, session);
  const auto result = kineto.stop();
  std::vector<protocol::Event> events;
  for (const KinetoEvent& event : result->events()) {
    const bool on_device = event.deviceType() != c10::kCPU;
    if (on_device ? event.name().starts_with("[param|") : !is_operator_or_label(event)) continue;
    events.push_back({.name = event.name(),
                      .inputs = inputs_of(event),
                      .start_ns = static_cast<std::int64_t>(event.startNs()),
                      .duration_ns = static_cast<std::int64_t>(event.durationNs()),
                      .thread = event.startThreadId(),
                      .correlation = on_device ? event.linkedCorrelationId() : event.correlationId(),
                      .on_device = on_device});
  }
  return events;
}

}  // namespace opbench::capture
