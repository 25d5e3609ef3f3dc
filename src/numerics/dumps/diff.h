#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "numerics/errors/errors.h"
#include "numerics/errors/tolerance.h"

namespace opbench::numerics {

struct DiffOptions {
  ToleranceFlags tolerance;
  bool equal_nan = false;         ///< A NaN at the same place in both files is no mismatch.
  std::vector<std::string> only;  ///< Shell patterns. If any are given, a name must match one.
};

enum class DiffStatus { ok, mismatch, shape, missing };

struct TensorDiff {
  std::string name;
  DiffStatus status = DiffStatus::ok;
  std::string reason;
  std::string type_a, type_b;  ///< As "float32[8,16]". Empty in the file that lacks it.
  std::optional<Errors> errors;
};

struct Diff {
  std::vector<TensorDiff> tensors;  ///< In the order that A's were written, then those that only B has.
  bool order_is_recorded = true;    ///< False if it was inferred from the layout of the file.
  std::vector<std::string> warnings;
};

/// Compares the numeric datasets of two HDF5 files by name, with `a` as the reference. Throws InputError
/// if a file cannot be read, or if there is nothing to compare.
Diff diff_files(const std::string& a, const std::string& b, const DiffOptions& options);

inline std::string_view to_string(DiffStatus status) {
  constexpr std::string_view names[] = {"ok", "mismatch", "shape", "missing"};
  return names[static_cast<int>(status)];
}

}  // namespace opbench::numerics
