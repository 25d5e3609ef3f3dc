#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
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

/// What was seen of one call, timed or not.
struct CallRecord {
  std::vector<TensorFile> tensors;
  std::map<std::string, std::uint64_t> digests;  ///< Of the values of each input, by its name.
  std::vector<std::string> odd_outputs;          ///< The types of those that are no plain tensors.
  std::optional<std::string> late_output;  ///< The name of one that changed after the call had returned.
};
OPBENCH_JSON_FIELDS(CallRecord, tensors, digests, odd_outputs, late_output)

/// What an untimed run of a case gave. Its digests are from before the call.
struct Evaluation : CallRecord {
  bool random = false;
  /// The coarsest floating dtype of 16 bits or more that it computes in. Empty if there is none.
  std::string precision;
  bool tf32 = false;
  std::vector<std::string> output_gradient_dtypes;  ///< Empty if no backward pass ran.
  std::set<std::string> written;                    ///< The operands whose values it changed.
  std::set<std::string> restored;                   ///< Those that it is known to write, if only by trying.
  std::set<std::string> declared;                   ///< Those that a schema says that it writes.
  bool has_schema = true;                           ///< False for Python code and TorchScript.
  bool pytorchs_own = false;                        ///< It is one of ATen's operators.
  bool stateful = false;                    ///< It changed a tensor that is not restored between timed calls.
  std::vector<Distribution> distributions;  ///< The others that would change its values, and may suit it.
};
OPBENCH_JSON_FIELDS(Evaluation, tensors, digests, odd_outputs, late_output, random, precision, tf32,
                    output_gradient_dtypes, written, restored, declared, has_schema, pytorchs_own, stateful,
                    distributions)

/// Asks for the same values as an earlier evaluation had, to hold that one to.
struct Reference {
  bool in_float64 = true;                           ///< And on the CPU. Otherwise as the case says.
  std::vector<std::string> output_gradient_dtypes;  ///< That evaluation's, to round them as it did.
  /// Scales each floating input by 1 + perturbation * u, where u is seeded and uniform in [-1, 1).
  double perturbation = 0;
  std::uint64_t attempt = 0;  ///< Each has other values of u.
};
OPBENCH_JSON_FIELDS(Reference, in_float64, output_gradient_dtypes, perturbation, attempt)

struct Evaluate {
  static constexpr auto kind = "evaluate";
  using Reply = Evaluation;
  spec::Case subject;
  Settings settings;
  std::string folder;  ///< Where the files go. It must exist.
  bool with_inputs = false;
  std::optional<Reference> reference;
  /// First calls it on other values in the same tensors, which shows up a result that is stored by address.
  bool after_another_call = false;
  /// Stores and digests only some elements of each large tensor: the same for the same number here.
  std::optional<std::uint64_t> excerpt;
};
OPBENCH_JSON_FIELDS(Evaluate, subject, settings, folder, with_inputs, reference, after_another_call, excerpt)

/// A call that was timed. Its tensors are excerpts, and its digests are from after the call.
struct TimedCall : CallRecord {
  Pass pass = Pass::forward;
  std::uint64_t draw = 0, excerpt = 0;
};
OPBENCH_JSON_FIELDS(TimedCall, tensors, digests, odd_outputs, late_output, pass, draw, excerpt)

/// What a worker leaves in the folder of its SpotChecks, as JSON in the file `file_name`.
struct TimedCalls {
  static constexpr auto file_name = "calls.json";
  std::vector<TimedCall> calls;
  bool other_stream = false;  ///< The calls left work on a stream that the caller's does not wait for.
};
OPBENCH_JSON_FIELDS(TimedCalls, calls, other_stream)

}  // namespace opbench::protocol
