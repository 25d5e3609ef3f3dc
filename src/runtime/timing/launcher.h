#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "runtime/device/device.h"
#include "runtime/timing/timed_pass.h"

namespace opbench::timing {

/// Makes a sample's calls, eagerly or from a graph, on each input set in turn. Where the settings ask for new
/// values, it writes the next draw into the inputs before each sample.
class Launcher {
 public:
  Launcher(device::Device& device, std::vector<TimedPass> sets, const protocol::Settings& settings);

  /// The draw that the next sample gets, if samples get new ones. It counts up from 0.
  std::uint64_t next_draw() const { return next_draw_; }
  void go_to_draw(std::uint64_t draw) { next_draw_ = draw; }

  /// Says that the cache is flushed after each `prepare`.
  void expect_flushes();
  /// From now on, calls are replayed from graphs, each captured when it is first needed.
  void use_graphs();

  /// Does all that need not be timed for the next `calls` calls.
  void prepare(std::int64_t calls);
  /// Makes them. Only the last one's outputs are then alive.
  void launch() {
    if (graph_)
      graph_->replay();
    else
      call_eagerly();
  }
  /// Frees the outputs.
  void release() { stack_.clear(); }

  /// What the first of the prepared calls reads, and what the last one does.
  std::vector<at::Tensor> operands() const { return sets_[first_].operands(); }
  std::vector<at::Tensor> last_operands() const { return last_set().operands(); }
  /// The draw that the last of them gets, and how many of them are made on its input set.
  std::uint64_t draw() const;
  std::int64_t repeats() const { return (calls_ - 1) / std::ssize(sets_) + 1; }
  /// What the last one returned. A graph's are valid only until the next is replayed.
  const Stack& results() const { return graph_ ? graph_->results : stack_; }
  std::vector<at::Tensor> outputs() const { return tensors_in(results()); }

  /// The block nearest to `wanted` calls that keeps values sound, and that a graph can repeat.
  std::int64_t fit_block(std::int64_t wanted);
  /// Makes one call, to see whether all that it returns are views of its operands.
  bool makes_only_views();
  /// A graph allocates as it is captured, and not as it is replayed.
  std::int64_t peak_at_capture() const { return peak_at_capture_; }
  std::size_t set_count() const { return sets_.size(); }
  bool grad_mode() const { return sets_.front().grad_mode; }

 private:
  struct Captured {
    device::Graph replay;
    Stack results;  ///< They do not own their memory, so that a case's graphs can share it.
  };
  const TimedPass& last_set() const { return sets_[(first_ + calls_ - 1) % sets_.size()]; }
  std::size_t after(std::size_t set) const { return set + 1 == sets_.size() ? 0 : set + 1; }
  void call_eagerly();
  void advance(std::int64_t calls);
  const Captured& graph_of_prepared_calls();

  device::Device& device_;
  std::vector<TimedPass> sets_;
  bool redraws_, graphed_ = false;
  std::uint64_t next_draw_ = 0;
  std::size_t first_ = 0;
  std::int64_t calls_ = 0, peak_at_capture_ = 0;
  Stack stack_;
  std::map<std::size_t, Captured> graphs_;  ///< By first set. Each makes `captured_calls_` calls.
  std::int64_t captured_calls_ = 0;
  const Captured* graph_ = nullptr;
};

}  // namespace opbench::timing
