#include "runtime/device/accelerator.h"

#include <ATen/ops/empty.h>
#include <c10/core/CachingDeviceAllocator.h>

namespace opbench::device {
namespace {

const c10::impl::DeviceGuardImplInterface& backend_of(c10::Device device) {
  return *c10::impl::getDeviceGuardImpl(device.type());
}

/// The default flag makes an event that cannot be timed. Later libtorch deprecates the older name of this
/// one.
template <typename Flag = c10::EventFlag>
c10::Event timing_event(c10::Device device) {
  if constexpr (requires { Flag::TIMING; })
    return {device.type(), Flag::TIMING};
  else
    return {device.type(), Flag::BACKEND_DEFAULT};
}

/// Twice the cache, since no replacement policy is a true LRU; and no less than Triton's 256 MiB.
std::int64_t default_flush_bytes(const runtime::Card& card) {
  return std::max<std::int64_t>(2 * card.last_level_cache_bytes, 256 << 20);
}

}  // namespace

Accelerator::Accelerator(c10::Device device, Vendor vendor, std::optional<std::int64_t> flush_bytes)
    : device_(device),
      vendor_(std::move(vendor)),
      stream_(backend_of(device).getNewStream(device)),
      on_stream_(stream_),
      flush_bytes_(flush_bytes.value_or(default_flush_bytes(vendor_.card))),
      cycles_per_millisecond_(spin_rate()) {}

double Accelerator::spin_rate() {
  // The first spin loads the kernel and brings an idle card up to its working clock.
  constexpr std::int64_t cycles = 10'000'000;
  auto start = timing_event(device_), end = timing_event(device_);
  vendor_.spin(5 * cycles);
  start.record(stream_);
  vendor_.spin(cycles);
  end.record(stream_);
  backend_of(device_).synchronizeDevice(device_.index());
  return cycles / start.elapsedTime(end);
}

Json Accelerator::facts() const {
  Json facts = vendor_.card;
  facts["flush_bytes"] = flush_bytes_;
  return facts;
}

// The whole device and not the stream, since an operator may leave work on streams of its own.
void Accelerator::synchronize() { backend_of(device_).synchronizeDevice(device_.index()); }

void Accelerator::flush(std::span<const at::Tensor>) {
  if (!flush_buffer_.defined()) {
    const Memory before = memory();
    flush_buffer_ = at::empty({flush_bytes_ / 4}, at::TensorOptions(device_).dtype(c10::kInt));
    const Memory after = memory();
    flush_buffer_memory_ = {.allocated = after.allocated - before.allocated,
                            .reserved = after.reserved - before.reserved};
  }
  flush_buffer_.zero_();
}

void Accelerator::mark(std::size_t number) {
  while (events_.size() <= number) events_.push_back(timing_event(device_));
  events_[number].record(stream_);
}

Milliseconds Accelerator::between(std::size_t first, std::size_t last) {
  return Milliseconds(events_[first].elapsedTime(events_[last]));
}

void Accelerator::occupy(Milliseconds time) {
  vendor_.spin(static_cast<std::int64_t>(time.count() * cycles_per_millisecond_));
}

Graph Accelerator::capture(const std::function<void()>& calls) {
  synchronize();
  try {
    return vendor_.capture(calls);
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
  return {.allocated = stats.allocated_bytes[all].current - flush_buffer_memory_.allocated,
          .peak = stats.allocated_bytes[all].peak - flush_buffer_memory_.allocated,
          .reserved = stats.reserved_bytes[all].current - flush_buffer_memory_.reserved};
}

void Accelerator::reset_peak_memory() {
  c10::getDeviceAllocator(device_.type())->resetPeakStats(device_.index());
}

void Accelerator::release_memory() {
  vendor_.free_workspaces();
  c10::getDeviceAllocator(device_.type())->emptyCache();
}

}  // namespace opbench::device
