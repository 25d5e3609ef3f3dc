#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "text/names.h"

// What a result file keeps of the work that follows a timing.
namespace opbench::results {

/// Of one part of the work on a case: its timing, or a follow-up such as its check.
enum class State { missing, done, failed };
OPBENCH_ENUM_NAMES(State, "missing", "done", "failed")

/// The options that a follow-up's result depends on. A resume does it again where they differ.
struct FollowUpOptions {
  std::optional<double> rtol, atol;  ///< Of a check.
  std::optional<bool> memory;        ///< Of a replay: --profile-memory.
  Json foreign = Json::object();     ///< Those of a later release, which a merge keeps.

  bool operator==(const FollowUpOptions&) const = default;
};
void to_json(Json& json, const FollowUpOptions& options);
void from_json(const Json& json, FollowUpOptions& options);

/// How a follow-up ended for a case. A mismatch is a failed check.
struct Attempt {
  State state = State::missing;
  FollowUpOptions options;
  std::optional<std::string> error;
};
OPBENCH_JSON_FIELDS(Attempt, state, options, error)

/// A line of its own, for a follow-up that runs after the rows of its cases were written.
struct LateAttempt {
  std::string follow_up;
  Attempt attempt;
  std::vector<std::string> keys;
};
OPBENCH_JSON_FIELDS(LateAttempt, follow_up, attempt, keys)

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

/// One case. Its tensors are those of the input that showed a mismatch, or else of its first input. Its
/// errors are the worst of theirs, and its counts their sums.
struct Check {
  CheckOutcome verdict = CheckOutcome::not_checked;
  std::optional<std::string> reason;
  std::optional<double> max_abs_error, relative_error, cosine;
  std::optional<std::int64_t> nan, inf;
  std::vector<TensorCheck> tensors;
  std::optional<std::string> input;  ///< Of a mismatch: the flags that give a call the values that showed it.
  std::optional<std::string> rerun;  ///< Of a mismatch: a shell command that shows it again.
  std::optional<std::int64_t> timed_calls;                ///< How many of the timed calls were judged.
  std::optional<std::vector<std::string>> distributions;  ///< Those on which it was judged.
};
OPBENCH_JSON_FIELDS(Check, verdict, reason, max_abs_error, relative_error, cosine, nan, inf, tensors, input,
                    rerun, timed_calls, distributions)

/// What to tell a reader of a mismatch: what was wrong, on which input, and how to see it again.
inline std::string explanation(const Check& check) {
  return check.reason.value_or(name_of(check.verdict)) +
         (check.rerun ? ". To see it again: " + *check.rerun : "");
}

enum class Resource { compute, memory };
OPBENCH_ENUM_NAMES(Resource, "compute", "memory")

/// The least time in which a device could do a pass, and the ceilings of its roofline that say so.
struct Limit {
  double limit_ms = 0;
  Resource bound = Resource::memory;
  std::optional<double> flops_per_second;
  double bytes_per_second = 0;
  std::optional<std::string> dtype;  ///< That of the compute ceiling.
};
OPBENCH_JSON_FIELDS(Limit, limit_ms, bound, flops_per_second, bytes_per_second, dtype)

}  // namespace opbench::results
