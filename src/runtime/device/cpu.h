#pragma once

#include <vector>

#include "runtime/device/device.h"

namespace opbench::device {

/// Calls are over when they return, so a mark is a reading of the host's clock.
class Cpu : public Device {
 public:
  c10::Device torch_device() const override { return c10::kCPU; }
  std::string name() const override;
  Json facts() const override;
  std::int64_t cache_bytes() const override;
  bool asynchronous() const override { return false; }

  void synchronize() override {}
  void flush(std::span<const at::Tensor> operands) override;
  void forget(std::span<const at::Tensor> outputs) override { flush(outputs); }

  void mark(std::size_t number) override;
  bool reached(std::size_t) override { return true; }
  Milliseconds between(std::size_t first, std::size_t last) override { return marks_[last] - marks_[first]; }
  void occupy(Milliseconds time) override;

  Graph capture(const std::function<void()>& calls) override;
  void release_memory() override;

 private:
  void sweep_buffer();

  std::vector<std::chrono::nanoseconds> marks_;
  std::vector<std::int64_t> buffer_;
};

}  // namespace opbench::device
