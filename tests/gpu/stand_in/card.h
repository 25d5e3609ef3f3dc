#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <cstdlib>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

// A stand-in for an NVIDIA card, on which libtorch's real CUDA backend runs: its allocator, streams, graphs,
// generators, autograd and profiler. No kernel computes anything, and device memory holds nothing. What it
// has is a virtual clock, on which only the things named here take time, so that a test can demand exact
// durations. The figures are made up. tests/e2e/test_gpu.py works out its expectations from them.
//
// Variables that begin with STAND_IN_ change the card; `setting` reads them.
namespace stand_in {

using namespace std::chrono_literals;
using Time = std::chrono::nanoseconds;

inline constexpr Time launch_cost = 4us;   ///< The host's time to queue a kernel or a graph.
inline constexpr Time record_cost = 1us;   ///< The same for an event.
inline constexpr Time latency = 3us;       ///< From then until an idle stream begins it.
inline constexpr Time event_length = 2us;  ///< On the device. An event reads the clock half way through.
inline constexpr Time wake_up = 2us;       ///< From the device's last work until a host that waits goes on.
inline constexpr Time least_kernel = 2us;
inline constexpr Time graph_upload = 7us;  ///< In a graph's first launch.
inline constexpr std::size_t queue_depth = 1024;
inline constexpr std::int64_t l2_bytes = 40 << 20, bytes_per_nanosecond = 2048;
inline constexpr int core_mhz = 1000, idle_mhz = 210;

inline double setting(const std::string& name, double otherwise) {
  const char* const value = std::getenv(("STAND_IN_" + name).c_str());
  return value ? std::strtod(value, nullptr) : otherwise;
}

enum class Touches {
  nothing,         ///< A spin, which throttling does not slow either.
  uncached_data,   ///< Its length does not depend on the cache.
  cached_data,     ///< Twice as long after the cache was evicted, and three times if it was left dirty.
  all_by_reading,  ///< Evicts the cache.
  all_by_writing,  ///< Evicts it, and leaves it dirty.
};

struct Kernel {
  const char* name;
  Time length;
  Touches touches = Touches::uncached_data;
  const void* workspace = nullptr;  ///< Must still be allocated when the kernel runs.
};

struct Graph {
  std::vector<Kernel> kernels;
  bool uploaded = false;
};

struct Capture {
  cudaStream_t stream;
  unsigned long long id;
  Graph* graph;
  bool invalid = false;
};

/// The process's one context. It serves one thread at a time.
class Card {
 public:
  /// The host's clock, for the thread that first used the card.
  Time host;
  std::optional<Capture> capture;
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  cudaError_t sticky_error = cudaSuccess, last_error = cudaSuccess;
  /// Counts what has been queued.
  std::int64_t launches = 0;
  /// The card runs at half speed until the host has slept this often.
  int pauses_to_cool = static_cast<int>(setting("THROTTLED_FOR_PAUSES", 0));

  Card();

  cudaError_t fail(cudaError_t error) { return last_error = error; }
  bool is_capturing(cudaStream_t stream) const { return capture && capture->stream == stream; }
  bool is_busy() const { return !queue_.empty() && last_end_ > host; }

  cudaError_t launch(const Kernel& kernel, cudaStream_t stream);
  cudaError_t launch(Graph& graph, cudaStream_t stream);
  /// Gives the time that the event will read.
  Time record(cudaStream_t stream);
  void hold_until(cudaStream_t stream, Time time);
  /// For one stream, or for all.
  cudaError_t wait(std::optional<cudaStream_t> stream = std::nullopt);

  cudaError_t allocate(void** address, std::size_t bytes);
  cudaError_t free(void* address);
  bool owns(const void* address) const;
  std::size_t total_bytes() const { return total_bytes_; }
  std::size_t free_bytes() const { return total_bytes_ - allocated_; }

 private:
  Time enqueue(cudaStream_t stream, Time host_cost, Time length);
  Time length_now(const Kernel& kernel);

  std::map<cudaStream_t, Time> busy_until_;
  std::deque<Time> queue_;  ///< When each entry of the launch queue ends.
  Time last_end_{};
  int cache_penalty_ = 1;
  std::map<const char*, std::size_t> blocks_;
  std::size_t total_bytes_ = static_cast<std::size_t>(setting("GB", 16) * 1e9), allocated_ = 0;
};

Card& card();

/// The time that passes outside the stand-in.
Time real_time();
/// Makes the calling thread's monotonic clock the card's from now on.
void use_virtual_clock();

// For the profiler.
/// Notes a call that launches, and gives its correlation id.
std::uint32_t trace_launch(bool of_graph);
void trace_kernel(std::uint32_t correlation, const char* name, cudaStream_t stream, Time start, Time end);
/// The host has waited for all kernels.
void trace_idle();

}  // namespace stand_in
