#include "trace/calls/recording.h"

#include <utility>

#include "text/units.h"

namespace opbench::trace {
namespace {

void warn_about_times(const Recording& recording, const LoadOptions& options) {
  for (const std::string& warning : recording.link.warnings) options.warn(warning);
  Nanoseconds earlier{};
  for (const Span& span : recording.timeline.value().spans)
    earlier += span.queued_earlier ? span.duration : Nanoseconds(0);
  if (earlier.count() == 0) return;
  options.warn(
      text::duration(earlier) +
      " of GPU work was launched before the trace began. It belongs to an earlier step, and is not counted");
}

void add_times(Recording& recording, Timeline timeline, const RecordingSource& source) {
  recording.link = link(recording.nodes, timeline, source.link);
  recording.timeline = std::move(timeline);
  warn_about_times(recording, source.load);
}

}  // namespace

Recording load_linked(const RecordingSource& source) {
  Recording recording;
  try {
    recording.nodes = load_execution_trace(source.path, source.load);
  } catch (const WrongKind& error) {
    if (source.kineto_path.empty()) throw;
    throw InputError(std::string(error.what()) +
                     ". Are the arguments swapped? The execution trace comes first");
  }
  add_times(recording,
            load_kineto_trace(source.kineto_path.empty() ? source.path : source.kineto_path, source.load),
            source);
  return recording;
}

Recording load_recording(const RecordingSource& source, const SchemaSource& schemas) {
  if (!source.kineto_path.empty()) return load_linked(source);
  LoadOptions options = source.load;
  options.keep_inputs = schemas != nullptr;
  FoundTraces found = find_traces(source.path, options);
  if (!found.has(TraceKind::execution)) {
    if (!schemas) {
      throw WrongKind(source.path +
                      ": this is a Kineto trace, where an execution trace is needed. `opbench trace extract` "
                      "makes a config from it");
    }
    Trace trace = found.take(TraceKind::kineto);
    Recording recording{.nodes = {.file = trace.file},
                        .timeline = std::get<Timeline>(std::move(trace.content))};
    recording.link = make_event_nodes(*recording.timeline, schemas, recording.nodes);
    warn_about_times(recording, options);
    return recording;
  }
  Recording recording{std::get<ExecutionTrace>(found.take(TraceKind::execution).content)};
  if (!found.has(TraceKind::kineto)) return recording;
  // Nobody named this Kineto trace, so one that does not belong is no reason to stop.
  try {
    add_times(recording, std::get<Timeline>(found.take(TraceKind::kineto).content), source);
  } catch (const InputError& error) {
    if (source.link.occurrence) throw;
    options.warn(std::string("going on with no recorded times: ") + error.what());
  }
  return recording;
}

}  // namespace opbench::trace
