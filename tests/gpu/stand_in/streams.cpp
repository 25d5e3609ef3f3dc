// CUDA's runtime: streams, events and graphs. No stream blocks on the default one, as none of libtorch's
// does.

#include <algorithm>
#include <utility>

#include "tests/gpu/stand_in/card.h"

namespace stand_in {
namespace {

Time& time_of(cudaEvent_t event) { return *reinterpret_cast<Time*>(event); }

}  // namespace

extern "C" {

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  *stream = reinterpret_cast<cudaStream_t>(new std::max_align_t);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() { return card().wait(); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return card().wait(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  card().hold_until(stream, time_of(event));
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = reinterpret_cast<cudaEvent_t>(new Time());
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete &time_of(event);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (card().sticky_error) return card().fail(card().sticky_error);
  if (!card().is_capturing(stream)) time_of(event) = card().record(stream);
  return cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  if (card().sticky_error) return card().fail(card().sticky_error);
  return time_of(event) <= card().host ? cudaSuccess : card().fail(cudaErrorNotReady);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  card().host = std::max(card().host, time_of(event) + wake_up);
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (std::max(time_of(start), time_of(end)) > card().host) return card().fail(cudaErrorNotReady);
  *milliseconds = std::chrono::duration<float, std::milli>(time_of(end) - time_of(start)).count();
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, card().capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  static unsigned long long captures = 0;
  if (!stream) return card().fail(cudaErrorStreamCaptureUnsupported);
  card().capture = {.stream = stream, .id = ++captures, .graph = new Graph};
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
  const Capture ended = std::exchange(card().capture, std::nullopt).value();
  *graph = ended.invalid ? nullptr : reinterpret_cast<cudaGraph_t>(ended.graph);
  return ended.invalid ? card().fail(cudaErrorStreamCaptureInvalidated) : cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = !card().is_capturing(stream) ? cudaStreamCaptureStatusNone
            : card().capture->invalid    ? cudaStreamCaptureStatusInvalidated
                                         : cudaStreamCaptureStatusActive;
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t**,
                                     const cudaGraphEdgeData**, std::size_t*) {
  if (id && card().capture) *id = card().capture->id;
  if (graph && card().capture) *graph = reinterpret_cast<cudaGraph_t>(card().capture->graph);
  return cudaStreamIsCapturing(stream, status);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t*, std::size_t* count) {
  *count = reinterpret_cast<Graph*>(graph)->kernels.size();
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* runnable, cudaGraph_t graph, unsigned long long) {
  *runnable = reinterpret_cast<cudaGraphExec_t>(new Graph(*reinterpret_cast<Graph*>(graph)));
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream) {
  return card().launch(*reinterpret_cast<Graph*>(runnable), stream);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete reinterpret_cast<Graph*>(graph);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) {
  delete reinterpret_cast<Graph*>(runnable);
  return cudaSuccess;
}
}

}  // namespace stand_in
