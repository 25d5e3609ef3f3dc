#pragma once

#include <memory>
#include <vector>

#include "runtime/device/device.h"

namespace opbench::device {
class Kineto;
}

namespace opbench::timing {

/// Kernel time, from the records that the GPU's profiler (CUPTI, or ROCm's tracer) keeps of each kernel, copy
/// and fill. An event pair adds microseconds of its own and sees one stream. The records do neither.
///
/// The difficulty is to tell which records belong to which sample. Comparing their times with the host's
/// would trust two clocks to agree within microseconds. So each sample's launches are enclosed by two kernels
/// of our own, the delimiters, which are recognised by the label that they were launched under. The profiler
/// numbers launches in the order the host made them, over all streams and threads, so a sample's records are
/// those numbered between its delimiters. The delimiters also prove that the profiler works: a sample with no
/// records between them launched nothing, while a missing delimiter is an error.
class KernelRecords {
 public:
  /// Starts the profiler.
  explicit KernelRecords(device::Device& device);
  KernelRecords(const KernelRecords&) = delete;
  KernelRecords& operator=(const KernelRecords&) = delete;
  ~KernelRecords();

  /// Queues a window's first delimiter, which also keeps the device busy for `prefill`.
  void open_window(Milliseconds prefill) { delimit(prefill); }
  void close_window() { delimit({}); }
  std::size_t window_count() const { return delimiters_ / 2; }

  struct Window {
    Milliseconds length{};  ///< From its first record's start to its last one's end.
    std::size_t records = 0;
    /// Work on another stream began during the pre-fill, so `length` may hold some of that wait.
    bool overtook_prefill = false;
  };
  /// Stops the profiler, and gives each window in order. Throws if records are missing.
  std::vector<Window> stop();

 private:
  void delimit(Milliseconds length);

  device::Device& device_;
  std::unique_ptr<device::Kineto> kineto_;
  std::size_t delimiters_ = 0;
};

}  // namespace opbench::timing
