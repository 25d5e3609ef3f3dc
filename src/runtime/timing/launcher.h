#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "runtime/device/device.h"
#include "runtime/timing/timed_pass.h"

namespace opbench::timing {

/// Makes a sample's calls, eagerly or from a graph, on each input set in turn.
class Launcher {
 public:
  Launcher(device::Device& device, std::vector<TimedPass> sets);

  /// From now on, calls are replayed from graphs, each captured when it is first needed.
  void use_graphs();

  /// Does all that need not be timed for the next `calls` calls.
  void prepare(std::int64_t calls);
  /// Makes them. Only the last one's outputs are then alive.
  void launch() {
    if (graph_)
      (*graph_)();
    else
      call_eagerly();
  }
  /// Frees the outputs.
  void release() { stack_.clear(); }

  /// What the first of the prepared calls reads, and what the last one made.
  std::vector<at::Tensor> operands() const { return sets_[first_].operands(); }
  std::vector<at::Tensor> outputs() const { return tensors_in(stack_); }

  /// The block nearest to `wanted` calls that keeps values sound, and that a graph can repeat.
  std::int64_t fit_block(std::int64_t wanted);
  /// Makes one call, to see whether all that it returns are views of its operands.
  bool makes_only_views();
  /// A graph allocates as it is captured, and not as it is replayed.
  std::int64_t peak_at_capture() const { return peak_at_capture_; }
  std::size_t set_count() const { return sets_.size(); }
  bool grad_mode() const { return sets_.front().grad_mode; }

 private:
  std::size_t after(std::size_t set) const { return set + 1 == sets_.size() ? 0 : set + 1; }
  void call_eagerly();
  void advance(std::int64_t calls);
  const device::Graph& graph_of_prepared_calls();

  device::Device& device_;
  std::vector<TimedPass> sets_;
  bool graphed_ = false;
  std::size_t first_ = 0;
  std::int64_t calls_ = 0, peak_at_capture_ = 0;
  Stack stack_;
  std::map<std::size_t, device::Graph> graphs_;  ///< By first set. Each makes `captured_calls_` calls.
  std::int64_t captured_calls_ = 0;
  const device::Graph* graph_ = nullptr;
};

}  // namespace opbench::timing
