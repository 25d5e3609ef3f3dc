#pragma once

#include <c10/core/StreamGuard.h>

#include <deque>

#include "runtime/device/device.h"
#include "runtime/device/gpu/vendor.h"

namespace opbench::device {

/// A GPU of either vendor. While it lives it is the current device.
class Accelerator final : public Device {
 public:
  Accelerator(c10::Device device, vendor::Card card, const protocol::WorkerSetup& setup);

  c10::Device torch_device() const override { return device_; }
  std::string name() const override { return card_.name; }
  Json facts() const override;
  std::int64_t cache_bytes() const override { return card_.last_level_cache_bytes; }
  bool asynchronous() const override { return true; }

  void synchronize() override;
  void flush(std::span<const at::Tensor> operands) override;

  void mark(std::size_t number) override;
  bool reached(std::size_t number) override { return events_[number].reached(); }
  Milliseconds between(std::size_t first, std::size_t last) override {
    return events_[last].since(events_[first]);
  }
  Overheads overheads() const override { return overheads_; }
  void occupy(Milliseconds time) override;
  void calibrate() override;

  void prepare_for_graphs(bool graphs) override;
  bool launches_on_default_stream(const std::function<void()>& calls, Milliseconds prefill) override;
  Graph capture(const std::function<void()>& calls) override;

  Memory memory() override;
  void reset_peak_memory() override;
  std::int64_t free_workspaces() override;
  void release_memory() override;

  std::optional<protocol::Frequencies> frequencies() override { return vendor::frequencies(card_); }

 private:
  Overheads measure_overheads();

  c10::Device device_;
  vendor::Card card_;
  c10::StreamGuard on_stream_;
  std::optional<c10::Stream> capture_stream_;
  protocol::Flush flush_;
  std::int64_t flush_bytes_;
  at::Tensor flush_buffer_, flush_sum_;
  Memory flush_memory_;
  std::deque<vendor::Event> events_;
  double cycles_per_millisecond_ = 0;
  Overheads overheads_;
};

}  // namespace opbench::device
