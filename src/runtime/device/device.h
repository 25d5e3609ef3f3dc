#pragma once

#include <ATen/core/Tensor.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "protocol/measurement.h"
#include "text/units.h"

namespace opbench::device {

/// Replays the device work that was captured.
using Graph = std::function<void()>;

/// Where calls run, and all that timing needs from there.
class Device {
 public:
  virtual ~Device() = default;

  virtual c10::Device torch_device() const = 0;
  virtual std::string name() const = 0;
  /// What the result file records about it.
  virtual Json facts() const = 0;
  /// The size of the last cache before memory.
  virtual std::int64_t cache_bytes() const = 0;
  /// Whether a call returns before its work is done.
  virtual bool asynchronous() const = 0;

  /// The host's clock.
  virtual std::chrono::nanoseconds now() const { return std::chrono::steady_clock::now().time_since_epoch(); }
  virtual void synchronize() = 0;
  /// False after an error that sticks to the process, such as an illegal address.
  bool responds() {
    try {
      synchronize();
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }
  /// Leaves none of `operands` in a cache for the next call. A GPU queues this.
  virtual void flush(std::span<const at::Tensor> operands) = 0;
  /// Evicts outputs that are about to be freed, since the next call will be given their memory.
  virtual void forget(std::span<const at::Tensor>) {}

  /// Notes the device's clock, when the device gets this far, under a small number.
  virtual void mark(std::size_t number) = 0;
  virtual bool reached(std::size_t number) = 0;
  /// Both marks must have been reached.
  virtual Milliseconds between(std::size_t first, std::size_t last) = 0;
  /// What a GPU's timing costs beside the work that it times.
  struct Overheads {
    Milliseconds event_pair{};  ///< What `between` gives for two marks with nothing between them.
    Milliseconds round_trip{};  ///< What the host's clock adds to a kernel, to launch it and to wait for it.

    /// Whether two marks that far apart had no kernel between them. The shortest adds over a microsecond.
    bool is_empty(Milliseconds interval) const { return interval < event_pair + Milliseconds(0.0005); }
  };
  virtual Overheads overheads() const { return {}; }
  /// Keeps the device busy for about `time` with work that ends by itself and touches no data.
  virtual void occupy(Milliseconds time) = 0;
  /// Makes `occupy` exact at the frequency that the device has now.
  virtual void calibrate() {}

  /// Graphs need a stream of their own, on which the case's inputs and autograd graph must be made too.
  /// Without them work stays on the default stream, where a kernel that names no stream goes.
  virtual void prepare_for_graphs(bool) {}
  /// Makes `calls` on the graphs' stream, and says whether they put work on the default one. `prefill` must
  /// outlast their launching.
  virtual bool launches_on_default_stream(const std::function<void()>& /*calls*/, Milliseconds /*prefill*/) {
    return false;
  }
  /// Records what `calls` queues, without running it. Throws where that cannot be done.
  virtual Graph capture(const std::function<void()>& calls) = 0;

  /// Bytes that tensors hold on a GPU, the flush buffer aside; 0 on a CPU.
  struct Memory {
    std::int64_t allocated = 0, peak = 0, reserved = 0;
  };
  virtual Memory memory() { return {}; }
  virtual void reset_peak_memory() {}
  /// Frees what a GPU's BLAS library keeps between calls, and gives its size. No graph may be replayed after.
  virtual std::int64_t free_workspaces() { return 0; }
  /// Gives back what the last case left in an allocator's pools.
  virtual void release_memory() = 0;

  virtual std::optional<protocol::Frequencies> frequencies() { return std::nullopt; }
};

/// The shortest interval that the host's clock tells from nothing.
Milliseconds host_resolution();

/// At least 1. Throws InputError, saying whether libtorch, the driver or a device is what lacks.
int usable_gpus();

/// `index` is below usable_gpus.
std::unique_ptr<Device> open_gpu(int index, const protocol::WorkerSetup& setup);

/// The device that the setup names. Throws InputError, saying what is missing.
std::unique_ptr<Device> open(const protocol::WorkerSetup& setup);

}  // namespace opbench::device
