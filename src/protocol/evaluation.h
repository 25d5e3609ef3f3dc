#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/settings.h"
#include "spec/case/case.h"

namespace opbench::protocol {

/// Is in the error of a worker that could not store a tensor. That is no fault of the case.
inline constexpr auto no_room = "set TMPDIR to a folder with room";

/// A tensor in a file of its own: its elements in row-major order, and nothing else.
struct TensorFile {
  std::string name;  ///< "output_0", "grad_input_1".
  std::string file, dtype;
  std::vector<std::int64_t> shape;
  std::optional<Pass> pass;  ///< The pass that gave it. Absent for what a pass was given.
  double terms = 1;          ///< About how many terms the longest sum behind an element has.
  bool unspecified = false;  ///< Right kernels may differ on it, as on a workspace or an eigenvector's sign.
};
OPBENCH_JSON_FIELDS(TensorFile, name, file, dtype, shape, pass, terms, unspecified)

/// What one untimed run of a case gave.
struct Evaluation {
  std::vector<TensorFile> tensors;
  bool random = false;
  /// The coarsest floating dtype of 16 bits or more among the operands. Empty if there is none.
  std::string precision;
  bool tf32 = false;
  std::vector<std::string> output_gradient_dtypes;
};
OPBENCH_JSON_FIELDS(Evaluation, tensors, random, precision, tf32, output_gradient_dtypes)

/// Asks for the same values as an earlier evaluation had, in float64 on the CPU.
struct Reference {
  std::vector<std::string> output_gradient_dtypes;  ///< That evaluation's, to round them as it did.
  /// Scales each floating input by 1 + perturbation * u, where u is seeded and uniform in [-1, 1).
  double perturbation = 0;
  std::uint64_t draw = 0;  ///< Each draw has other values of u.
};
OPBENCH_JSON_FIELDS(Reference, output_gradient_dtypes, perturbation, draw)

struct Evaluate {
  static constexpr auto kind = "evaluate";
  using Reply = Evaluation;
  spec::Case subject;
  Settings settings;
  std::string folder;  ///< Where the files go. It must exist.
  bool with_inputs = false;
  std::optional<Reference> reference;
};
OPBENCH_JSON_FIELDS(Evaluate, subject, settings, folder, with_inputs, reference)

}  // namespace opbench::protocol
