#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "opbench/workload.h"
#include "runtime/inputs/value_source.h"

namespace opbench::inputs {

/// Gives a workload's arguments new values, in place.
///
/// A draw is the numbered set of values that one call gets, and draw 0 is what the tensors were made with. A
/// tensor's draws depend on what its first values depend on, and on the number. So any process can rebuild
/// the inputs of any call, on another device or in float64.
class Draws {
 public:
  explicit Draws(std::uint64_t seed) : seed_(seed) {}

  /// `tensor` holds draw 0 of `source`. A `setting` is a scalar that may stand for a probability or a bound,
  /// so it stays as it is unless there are only scalars.
  void add(const at::Tensor& tensor, ValueSource source, bool setting);
  /// `write` is called with each draw that is loaded, after the tensors have been written.
  void add(std::function<void(std::uint64_t)> write) { writers_.push_back(std::move(write)); }

  /// Leaves this tensor as it is from now on.
  void hold(const at::Tensor& tensor);
  /// Holds all but the workload's arguments. Of those it holds any that are its state too, or that were
  /// changed while it was prepared, as by sorting them: a new draw would undo that.
  void hold_all_but_arguments(const Workload& workload);

  /// Makes the pools now, where `load` would make them at its first call.
  void prepare();
  /// Uses the pools of another workload of the same case, so that input sets need only one of each.
  void share_pools(const Draws& other) { sources_ = other.sources_; }

  /// Says that the tensors are flushed from the cache after each load, which can then take less care of it.
  void expect_flushes() { flush_follows_ = true; }

  void load(std::uint64_t draw);
  std::uint64_t current() const { return current_; }

  /// The same two for the gradient of the output at `index`, which gets the current draw. Its values are
  /// normal, and must be drawn anew for draw 0.
  void prepare_gradient(std::size_t index, const at::Tensor& gradient);
  void load_gradient(std::size_t index, const at::Tensor& gradient);

 private:
  struct Target {
    at::Tensor part;
    std::size_t source = 0;
    std::int64_t version = 0;  ///< As it was made.
    bool setting = false;
  };
  struct GradientSource {
    std::vector<std::int64_t> shape;
    ValueSource source;
  };
  struct Sources {
    std::map<std::size_t, ValueSource> inputs;
    std::map<std::size_t, GradientSource> gradients;
  };
  void hold_if(const std::function<bool(const Target&)>& stays);
  ValueSource& gradient_source(std::size_t index, const at::Tensor& part);

  std::uint64_t seed_, current_ = 0;
  std::size_t added_ = 0;
  bool flush_follows_ = false;
  std::vector<Target> targets_;
  std::vector<std::function<void(std::uint64_t)>> writers_;
  std::shared_ptr<Sources> sources_ = std::make_shared<Sources>();
};

}  // namespace opbench::inputs
