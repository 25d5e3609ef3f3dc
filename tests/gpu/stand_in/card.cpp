#include "tests/gpu/stand_in/card.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

namespace stand_in {

Card::Card() : host(real_time()) { use_virtual_clock(); }

Card& card() {
  // Never destroyed, since libtorch frees memory as the process exits.
  static Card* const only = new Card;
  return *only;
}

/// Gives the time at which the device begins the entry. A full queue makes the host wait for its oldest.
Time Card::enqueue(cudaStream_t stream, Time host_cost, Time length) {
  ++launches;
  host += host_cost;
  while (!queue_.empty() && (queue_.front() <= host || queue_.size() >= queue_depth)) {
    host = std::max(host, queue_.front());
    queue_.pop_front();
  }
  const Time start = std::max(busy_until_[stream], host + latency);
  queue_.push_back(busy_until_[stream] = start + length);
  last_end_ = std::max(last_end_, start + length);
  return start;
}

Time Card::length_now(const Kernel& kernel) {
  if (kernel.workspace && !owns(kernel.workspace)) sticky_error = cudaErrorIllegalAddress;
  if (kernel.touches == Touches::nothing) return kernel.length;
  if (kernel.touches == Touches::all_by_reading) cache_penalty_ = 2;
  if (kernel.touches == Touches::all_by_writing) cache_penalty_ = 3;
  const int penalty = kernel.touches == Touches::cached_data ? std::exchange(cache_penalty_, 1) : 1;
  return kernel.length * penalty * (pauses_to_cool > 0 ? 2 : 1);
}

cudaError_t Card::launch(const Kernel& kernel, cudaStream_t stream) {
  if (sticky_error) return fail(sticky_error);
  if (is_capturing(stream)) {
    if (capture->invalid) return fail(cudaErrorStreamCaptureInvalidated);
    capture->graph->kernels.push_back(kernel);
    return cudaSuccess;
  }
  const std::uint32_t correlation = trace_launch(false);
  const Time length = length_now(kernel), start = enqueue(stream, launch_cost, length);
  trace_kernel(correlation, kernel.name, stream, start, start + length);
  return cudaSuccess;
}

cudaError_t Card::launch(Graph& graph, cudaStream_t stream) {
  if (sticky_error) return fail(sticky_error);
  const std::uint32_t correlation = trace_launch(true);
  std::vector<Time> bounds{std::exchange(graph.uploaded, true) ? 0us : graph_upload};
  for (const Kernel& kernel : graph.kernels) bounds.push_back(bounds.back() + length_now(kernel));
  const Time start = enqueue(stream, launch_cost, bounds.back());
  for (std::size_t i = 0; i < graph.kernels.size(); ++i)
    trace_kernel(correlation, graph.kernels[i].name, stream, start + bounds[i], start + bounds[i + 1]);
  return cudaSuccess;
}

Time Card::record(cudaStream_t stream) {
  return enqueue(stream, record_cost, event_length) + event_length / 2;
}

void Card::hold_until(cudaStream_t stream, Time time) {
  busy_until_[stream] = std::max(busy_until_[stream], time);
}

cudaError_t Card::wait(std::optional<cudaStream_t> stream) {
  if (sticky_error) return fail(sticky_error);
  const bool allowed = stream && !is_capturing(*stream) && capture_mode == cudaStreamCaptureModeRelaxed;
  if (capture && !allowed) {
    capture->invalid = true;
    return fail(cudaErrorStreamCaptureUnsupported);
  }
  host = std::max(host, (stream ? busy_until_[*stream] : last_end_) + wake_up);
  if (!is_busy()) trace_idle();
  return cudaSuccess;
}

cudaError_t Card::allocate(void** address, std::size_t bytes) {
  if (sticky_error) return fail(sticky_error);
  if (bytes > free_bytes()) return fail(cudaErrorMemoryAllocation);
  // Addresses with nothing behind them, so that the host cannot read a device's tensor here either.
  *address = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  blocks_[static_cast<char*>(*address)] = bytes;
  allocated_ += bytes;
  return cudaSuccess;
}

cudaError_t Card::free(void* address) {
  if (!address) return cudaSuccess;
  if (const auto error = wait()) return error;
  // The addresses stay taken, so that a later use of them is noticed.
  allocated_ -= blocks_.extract(static_cast<char*>(address)).mapped();
  return cudaSuccess;
}

bool Card::owns(const void* address) const {
  const auto* const byte = static_cast<const char*>(address);
  const auto after = blocks_.upper_bound(byte);
  return after != blocks_.begin() && byte < std::prev(after)->first + std::prev(after)->second;
}

}  // namespace stand_in
