#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "worker/check/named_tensors.h"

namespace opbench::check {

/// Finds outputs that are still being written after their call has returned.
///
/// A call that hands its work to a thread returns at once, and its output is right by the time that anything
/// has been copied or compared. So a few bytes from all over each output are read within a microsecond of the
/// return, and again later. Counting threads or their CPU time would not do: the idle threads of OpenMP and
/// of any honest pool spin. On a GPU the first reading is queued on the caller's stream, as its next kernel
/// would be.
class Glance {
 public:
  explicit Glance(std::vector<Named> results);

  /// The name of the first result that has changed since.
  std::optional<std::string> changed() const;

 private:
  std::vector<Named> results_;
  std::vector<std::uint64_t> seen_;
};

/// Gives this process's other threads, if it has any, a few milliseconds to run.
void let_threads_run();

}  // namespace opbench::check
