#pragma once

#include <cstdint>

#include "opbench/workload.h"
#include "ops/hosted/object.h"

namespace opbench::hosted {

/// What will be asked of a workload, so that its first calls can do the same.
struct Rehearsal {
  std::uint64_t seed = 0;
  bool backward = false, retain_graph = false;
  bool on_cpu = true;  ///< The host's clock alone will time it.
  bool keeps_switches =
      true;  ///< A result states the thread count and the like, so a call must not set them.
};

/// Python code with its arguments: a `Call` of python/opbench/_host/call.py.
class Code {
 public:
  explicit Code(Object call) : call_(std::move(call)) {}

  /// Makes it the workload's `call`. The arguments were converted for Python beforehand, so a call costs
  /// little more than in Python's own loop. It must therefore be given the workload's own tensors, or an
  /// empty stack.
  void attach(Workload& workload) const;

  /// Makes the first calls, in which code is compiled and tuned, so that no sample or budget holds them. What
  /// they write is put back. With `Workload::writes_detected`, it becomes the workload's `mutated`.
  void rehearse(Workload& workload, const Rehearsal& rehearsal) const;

 private:
  Object call_;
};

}  // namespace opbench::hosted
