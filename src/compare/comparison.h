#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/settings.h"
#include "report/page.h"
#include "spec/case/case.h"
#include "stats/verdict.h"

namespace opbench::compare {

/// Whether both sides gave a time, and if not, why.
enum class Status { ok, only_a, only_b, failed_a, failed_b, failed_both, skipped };
OPBENCH_ENUM_NAMES(Status, "ok", "only_a", "only_b", "failed_a", "failed_b", "failed_both", "skipped")

/// Whether the two sides' outputs agree.
struct Agreement {
  std::string verdict;
  std::optional<double> relative_error;
  bool fails_the_gate = false;
};

/// One pass of one case, on side A and side B.
struct Comparison {
  std::string op_name, id, key, arguments;
  std::string b_call;  ///< What B ran, where that is another call.
  std::optional<std::int64_t> count;
  protocol::Pass pass = protocol::Pass::forward;
  Status status = Status::ok;
  std::optional<double> a_ms, b_ms;
  std::int64_t a_runs = 0, b_runs = 0;  ///< The processes that each time comes from.
  std::optional<stats::Ratio> ratio;
  bool alike = true;  ///< Whether the two times are the same kind of sample.
  stats::Verdict verdict = stats::Verdict::inconclusive;
  std::optional<Agreement> agreement;
  std::string note;
};

Comparison comparison_of(const spec::Case& subject, protocol::Pass pass);

/// All that `compare` or `ab` found.
struct Findings {
  std::string title;
  report::Facts facts;
  double threshold = 0;
  std::vector<Comparison> rows;
  std::vector<std::string> notes;  ///< What a reader should know about all rows.
  bool interrupted = false;

  /// Whether B is slower, fails where A does not, or computes something else.
  bool regressed() const;
  /// The rows not shown to be the same or faster. Cases that are new or mended in B need no proof.
  std::int64_t unproven() const;
  /// Of the ratios whose two times are alike.
  std::optional<double> geometric_mean() const;
  /// B's sum of times over A's, each case weighted by its count. Nothing unless some case has one.
  std::optional<double> weighted_ratio() const;
};

}  // namespace opbench::compare
