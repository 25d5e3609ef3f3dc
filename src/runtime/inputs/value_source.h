#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "runtime/inputs/random.h"
#include "spec/case/argument.h"

namespace opbench::inputs {

/// The part of a tensor that gets new values: all of it, or of a large one about the first million elements
/// in row-major order. Copying more would starve a case of samples, and double its memory.
at::Tensor redrawn_part(const at::Tensor& tensor);

/// The values of every draw of one tensor.
///
/// Generating values takes longer than most operators do, and a GPU could generate them only with libtorch's
/// generator, which no CPU reproduces. So they are generated once, into a pool on the tensor's device that is
/// somewhat longer than the tensor, and a draw is a copy of a window of that pool:
///
///     pool:    [ draw 0 ................... ][ spare values ]
///     draw k:          [ window ................... ]        from (k * step) % spare
///
/// Any window of independent values follows their distribution. `spare` is a power of two and `step` is odd,
/// so no window comes again within `spare` draws, and a branch predictor has nothing to learn. Each tensor
/// has a step of its own, so that elements meet new partners.
///
/// A window of a permutation or of offsets is not valid. Those are made on the host for each draw.
class ValueSource {
 public:
  /// `first` is draw 0 of the redrawn part, on the CPU. `fill` made it in `dtype`, from `random`.
  ValueSource(at::Tensor first, c10::ScalarType dtype, spec::Fill fill, spec::Redraw redraw, Random random);

  /// Whether such a tensor has more than one draw.
  static bool varies(const spec::Fill& fill, spec::Redraw redraw);

  /// Makes the pool now, where `write` would make it at its first call.
  void prepare(const at::Tensor& part);
  /// `part` stays in the cache. So does the pool where a flush follows, since evicting it would then be a
  /// third of a sample's cost, and spare nothing.
  void write(std::uint64_t draw, const at::Tensor& part, bool flush_follows);

 private:
  bool has_windows() const;
  at::Tensor reordered(std::uint64_t draw) const;
  at::Tensor with_new_offsets(std::uint64_t draw) const;

  at::Tensor first_, pool_;  ///< The pool takes the place of `first_`.
  c10::ScalarType dtype_;
  spec::Fill fill_;
  spec::Redraw redraw_;
  std::uint64_t seed_, spare_ = 0, step_ = 0;
};

}  // namespace opbench::inputs
