#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/worker.h"
#include "numerics/evaluation.h"
#include "numerics/tolerance.h"
#include "text/names.h"

namespace opbench::numerics {

enum class CheckOutcome { passed, mismatch, not_checked };
OPBENCH_ENUM_NAMES(CheckOutcome, "passed", "mismatch", "not_checked")

/// One output or gradient. `nan` and `inf` count its own values.
struct TensorCheck {
  std::string name;
  CheckOutcome verdict = CheckOutcome::not_checked;
  std::optional<std::string> reason;
  std::optional<double> max_abs_error, relative_error, cosine, rtol;
  std::int64_t nan = 0, inf = 0;
};
OPBENCH_JSON_FIELDS(TensorCheck, name, verdict, reason, max_abs_error, relative_error, cosine, rtol, nan, inf)

/// One case. Its errors are the worst of its tensors', and its counts their sums.
struct Check {
  CheckOutcome verdict = CheckOutcome::not_checked;
  std::optional<std::string> reason;
  std::optional<double> max_abs_error, relative_error, cosine;
  std::optional<std::int64_t> nan, inf;
  std::vector<TensorCheck> tensors;
};
OPBENCH_JSON_FIELDS(Check, verdict, reason, max_abs_error, relative_error, cosine, nan, inf, tensors)

/// A case, and where and how it runs.
struct Subject {
  client::Worker& worker;
  const spec::Case& c;
  const protocol::Settings& settings;
};

/// Holds `actual`, an evaluation of `subject`, to the same case in float64 on the CPU.
Check check_against_float64(const Subject& subject, const Evaluated& actual, const ToleranceFlags& flags);

/// Runs each side once and holds B to A. Throws RequestError if a side fails.
Check check_sides(const Subject& a, const Subject& b, const ToleranceFlags& flags);

}  // namespace opbench::numerics
