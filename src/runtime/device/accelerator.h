#pragma once

#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include <deque>

#include "runtime/device/device.h"
#include "runtime/device/runtime.h"

namespace opbench::device {

/// What libtorch's generic interfaces lack.
struct Vendor {
  runtime::Card card;
  std::function<void(std::int64_t cycles)> spin;  ///< Queues a kernel that only waits.
  std::function<Graph(const std::function<void()>&)> capture;
  std::function<std::optional<protocol::Clocks>()> clocks;
  std::function<void()> free_workspaces;  ///< The BLAS library's, which count as tensors until then.
};

Vendor vendor_of(int index);

/// Any GPU, through libtorch's generic events, streams and allocator. While it lives, work goes to a stream
/// of its own, since the default stream cannot be captured.
class Accelerator : public Device {
 public:
  Accelerator(c10::Device device, Vendor vendor, std::optional<std::int64_t> flush_bytes);

  c10::Device torch_device() const override { return device_; }
  std::string name() const override { return vendor_.card.name; }
  Json facts() const override;
  std::int64_t cache_bytes() const override { return vendor_.card.last_level_cache_bytes; }
  bool asynchronous() const override { return true; }

  void synchronize() override;
  void flush(std::span<const at::Tensor> operands) override;

  void mark(std::size_t number) override;
  bool reached(std::size_t number) override { return events_[number].query(); }
  Milliseconds between(std::size_t first, std::size_t last) override;
  Milliseconds mark_resolution() const override { return Milliseconds(vendor_.card.event_resolution_ms); }
  void occupy(Milliseconds time) override;

  Graph capture(const std::function<void()>& calls) override;

  Memory memory() override;
  void reset_peak_memory() override;
  void release_memory() override;

  std::optional<protocol::Clocks> clocks() override { return vendor_.clocks(); }

 private:
  double spin_rate();

  c10::Device device_;
  Vendor vendor_;
  c10::Stream stream_;
  c10::StreamGuard on_stream_;
  std::int64_t flush_bytes_;
  at::Tensor flush_buffer_;
  Memory flush_buffer_memory_;
  std::deque<c10::Event> events_;
  double cycles_per_millisecond_;
};

}  // namespace opbench::device
