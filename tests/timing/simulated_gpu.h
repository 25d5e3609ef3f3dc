#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "runtime/device/accelerator.h"

namespace opbench::test {

using namespace std::chrono_literals;

/// An asynchronous device on a virtual clock, behind libtorch's PrivateUse1 backend. Only what is named here
/// takes time.
struct Simulation {
  using Time = std::chrono::nanoseconds;
  static constexpr Time launch_cost = 5us;  ///< The host's time to queue a kernel.
  static constexpr Time latency = 3us;      ///< From then until an idle device starts it.
  static constexpr Time flush_time = 90us;
  static constexpr Time graph_upload = 7us;  ///< In a graph's first launch.

  Time host{};
  std::map<c10::StreamId, Time> busy_until;
  c10::StreamId stream = 0;
  bool cold = false, broken = false;
  std::vector<Time>* capturing = nullptr;
  std::int64_t allocated = 0, peak = 0, flushed_bytes = 0;
  std::optional<protocol::Clocks> clocks;
  at::Tensor workspace;  ///< As a BLAS library keeps one.

  /// Queues a kernel on the current stream.
  void launch(Time length);
  /// A kernel that takes twice as long after a flush.
  void launch_reader(Time length) { launch(std::exchange(cold, false) ? 2 * length : length); }
  void wait();
};

/// The one simulation, which each SimulatedGpu begins afresh.
Simulation& simulation();

/// The real accelerator code, with only the host's clock replaced.
class SimulatedGpu : public device::Accelerator {
 public:
  explicit SimulatedGpu(std::int64_t cache_bytes = 1 << 20, std::optional<std::int64_t> flush_bytes = {});
  std::chrono::nanoseconds now() const override { return simulation().host; }
};

}  // namespace opbench::test
