#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "protocol/replay.h"

namespace opbench::replay {

/// A plan, bound to the dispatcher and ready to run again and again.
class Replay {
 public:
  /// Rehearses the plan once, which makes up the tensors that it lacks and finds the calls that fail.
  Replay(const std::string& plan_file, c10::Device device, std::uint64_t seed);
  ~Replay();

  std::size_t size() const;
  /// Why a call does not run. Empty if it does.
  const std::string& skip(std::size_t call) const;

  /// One iteration. Autograd must be off.
  void run();
  /// An iteration by hand: for each call in order, `call` and then `release`, which frees the tensors that no
  /// later call needs.
  void call(std::size_t index);
  void release(std::size_t index);

  /// The tensors that last from one iteration to the next, and those of them that calls overwrite.
  std::vector<at::Tensor> state() const;
  std::vector<at::Tensor> mutated() const;
  /// Replaces the overwritten ones by new tensors that hold the values which the rehearsal began with.
  void reset();
  /// The memory of all the tensors that it holds now.
  std::int64_t held_bytes();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace opbench::replay
