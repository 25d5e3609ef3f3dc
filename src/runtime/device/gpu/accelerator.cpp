#include "runtime/device/gpu/accelerator.h"

#include <ATen/Context.h>
#include <ATen/ops/sum.h>
#include <ATen/ops/zeros.h>
#include <c10/core/CachingDeviceAllocator.h>

#include "runtime/device/gpu/torch_gpu.h"
#include "stats/summary.h"

namespace opbench::device {
namespace {

const c10::impl::DeviceGuardImplInterface& backend_of(c10::Device device) {
  return *c10::impl::getDeviceGuardImpl(device.type());
}

/// Twice the cache, since no replacement policy is a true LRU; and no less than Triton's 256 MiB.
std::int64_t default_flush_bytes(const vendor::Card& card) {
  return std::max<std::int64_t>(2 * card.last_level_cache_bytes, 256 << 20);
}

}  // namespace

int usable_gpus() { return vendor::device_count(); }

std::unique_ptr<Device> open_gpu(int index, const protocol::WorkerSetup& setup) {
  const vendor::Card card = vendor::describe(index);
  vendor::load_kernel_compiler();
  // ROCm builds of libtorch call their devices cuda too.
  const c10::Device device(c10::kCUDA, static_cast<c10::DeviceIndex>(index));
  try {
    at::globalContext().lazyInitDevice(device.type());
    return std::make_unique<Accelerator>(device, card, setup);
  } catch (const std::exception& error) {
    if (card.compute_mode == "default") throw;
    throw InputError(
        text::concat(device, " refuses this process (", text::split(error.what(), '\n').front(),
                     "). Its compute mode is ", card.compute_mode,
                     ". Only the default mode, or MPS, lets processes share a card, as ab's sides "
                     "do. An administrator sets it with nvidia-smi -c DEFAULT"));
  }
}

Accelerator::Accelerator(c10::Device device, vendor::Card card, const protocol::WorkerSetup& setup)
    : device_(device),
      card_(std::move(card)),
      on_stream_(backend_of(device).getStream(device)),
      flush_(setup.flush),
      flush_bytes_(setup.flush_bytes.value_or(default_flush_bytes(card_))) {
  calibrate();
  overheads_ = measure_overheads();
}

void Accelerator::calibrate() {
  // The first spin loads the kernel and brings an idle card up to its working clock.
  constexpr std::int64_t cycles = 10'000'000;
  torch_gpu::spin(5 * cycles);
  mark(0);
  torch_gpu::spin(cycles);
  mark(1);
  synchronize();
  cycles_per_millisecond_ = cycles / between(0, 1).count();
}

Device::Overheads Accelerator::measure_overheads() {
  constexpr int trials = 15;
  // Long enough to queue two events behind, and for a host that waits to have stopped polling.
  constexpr Milliseconds length(0.2);
  std::vector<double> pairs, round_trips;
  for (int trial = 0; trial < trials; ++trial) {
    const auto start = now();
    occupy(length);
    mark(0);
    mark(1);
    synchronize();
    round_trips.push_back(Milliseconds(now() - start - length).count());
    pairs.push_back(between(0, 1).count());
  }
  return {.event_pair = Milliseconds(stats::median(pairs)),
          .round_trip = Milliseconds(std::max(stats::median(round_trips), 0.0))};
}

Json Accelerator::facts() const {
  Json facts = card_;
  facts["flush"] = flush_;
  facts["flush_bytes"] = flush_bytes_;
  facts["event_pair_ms"] = overheads_.event_pair.count();
  return facts;
}

// The whole device and not the stream, since an operator may leave work on streams of its own.
void Accelerator::synchronize() { backend_of(device_).synchronizeDevice(device_.index()); }

// Passing a buffer larger than the cache through it evicts whatever was there. Writing the buffer, as
// do_bench and nvbench do, leaves the cache full of dirty lines, and the timed kernel then pays for writing
// each one back as it loads its own data. Reading it leaves clean lines, which cost nothing to replace.
void Accelerator::flush(std::span<const at::Tensor>) {
  if (!flush_buffer_.defined()) {
    const Memory before = memory();
    const auto floats = at::TensorOptions(device_).dtype(c10::kFloat);
    flush_buffer_ = at::zeros({flush_bytes_ / static_cast<std::int64_t>(sizeof(float))}, floats);
    flush_sum_ = at::zeros({}, floats);
    const Memory after = memory();
    flush_memory_ = {.allocated = after.allocated - before.allocated,
                     .reserved = after.reserved - before.reserved};
  }
  if (flush_ == protocol::Flush::read)
    at::sum_out(flush_sum_, flush_buffer_, at::IntArrayRef{0});
  else
    flush_buffer_.zero_();
}

void Accelerator::mark(std::size_t number) {
  while (events_.size() <= number) events_.emplace_back();
  events_[number].record(torch_gpu::current_stream());
}

void Accelerator::occupy(Milliseconds time) {
  torch_gpu::spin(static_cast<std::int64_t>(time.count() * cycles_per_millisecond_));
}

void Accelerator::prepare_for_graphs(bool graphs) {
  if (graphs && !capture_stream_) capture_stream_ = backend_of(device_).getNewStream(device_);
  const c10::Stream wanted = graphs ? *capture_stream_ : on_stream_.original_stream();
  if (wanted == on_stream_.current_stream()) return;
  synchronize();
  on_stream_.reset_stream(wanted);
}

bool Accelerator::launches_on_default_stream(const std::function<void()>& calls, Milliseconds prefill) {
  const c10::StreamGuard on_default(backend_of(device_).getDefaultStream(device_));
  occupy(prefill);
  mark(0);
  {
    const c10::StreamGuard as_before(on_default.original_stream());
    calls();
  }
  mark(1);
  const bool in_time = !reached(0);
  synchronize();
  return in_time && !overheads_.is_empty(between(0, 1));
}

Graph Accelerator::capture(const std::function<void()>& calls) {
  synchronize();
  try {
    return torch_gpu::capture(calls);
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const c10::Error& error) {
    throw std::runtime_error(
        text::concat("this operator cannot be captured in a graph, as one that waits for the device cannot; "
                     "run it without --cuda-graph. libtorch says: ",
                     error.what_without_backtrace()));
  }
}

Device::Memory Accelerator::memory() {
  const auto stats = c10::getDeviceAllocator(device_.type())->getDeviceStats(device_.index());
  const auto all = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);
  return {.allocated = stats.allocated_bytes[all].current - flush_memory_.allocated,
          .peak = stats.allocated_bytes[all].peak - flush_memory_.allocated,
          .reserved = stats.reserved_bytes[all].current - flush_memory_.reserved};
}

void Accelerator::reset_peak_memory() {
  c10::getDeviceAllocator(device_.type())->resetPeakStats(device_.index());
}

std::int64_t Accelerator::free_workspaces() {
  const std::int64_t before = memory().allocated;
  torch_gpu::free_workspaces();
  return before - memory().allocated;
}

void Accelerator::release_memory() {
  torch_gpu::free_workspaces();
  c10::getDeviceAllocator(device_.type())->emptyCache();
}

}  // namespace opbench::device
