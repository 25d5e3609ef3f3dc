#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/warning.h"
#include "report/page.h"
#include "spec/case/case.h"
#include "stats/verdict.h"

namespace opbench::compare {

/// Whether both sides gave a time, and if not, why.
enum class Pairing { ok, only_a, only_b, failed_a, failed_b, failed_both, skipped };
OPBENCH_ENUM_NAMES(Pairing, "ok", "only_a", "only_b", "failed_a", "failed_b", "failed_both", "skipped")

/// Whether the two sides' outputs agree.
struct Agreement {
  std::string verdict;
  std::optional<double> relative_error;
  bool fails_the_gate = false;
};

/// One pass of one case, on the baseline (A) and on one other side (B).
struct Comparison {
  std::string op_name, id, key, arguments;
  std::string b_call;  ///< What B ran, where that is another call.
  std::optional<std::int64_t> count;
  protocol::Pass pass = protocol::Pass::forward;
  Pairing status = Pairing::ok;
  std::optional<protocol::Clock> clock;  ///< Of both times.
  std::optional<double> a_ms, b_ms;
  std::int64_t a_runs = 0, b_runs = 0;  ///< The processes that each time comes from.
  std::optional<stats::Ratio> ratio;
  bool alike = true;  ///< Whether the two times are the same kind of sample.
  stats::Verdict verdict = stats::Verdict::inconclusive;
  std::optional<Agreement> agreement;
  std::string note;
  std::vector<protocol::Warning> warnings;

  /// Takes each topic once, and names the side if only one has it. Warnings of noise are left out, since the
  /// ratio's interval accounts for that.
  void set_warnings(const std::vector<protocol::Warning>& of_a, const std::vector<protocol::Warning>& of_b);
};

Comparison comparison_of(const spec::Case& subject, protocol::Pass pass);

/// B over A, over several rows.
struct OverallRatio {
  double geometric_mean = 1;
  /// B's sum of times over A's, each case weighted by its count. Nothing unless some case has one.
  std::optional<double> weighted;
};

/// All that `compare` or `ab` found.
struct ComparisonReport {
  std::string title;
  report::Facts facts;
  double threshold = 0;
  std::vector<Comparison> rows;
  std::vector<std::string> notes;  ///< What a reader should know about all rows.
  bool interrupted = false;
  /// Whether `ab` could not do all of its work: a case failed, on whichever side, or an error stopped it.
  bool failed = false;

  /// Whether the command exits 1: B is slower, fails where A does not, or computes something else. If
  /// `strict`, also where a case of A is not shown to be the same or faster, which is logged.
  bool fails_gate(bool strict) const;
  /// Of the rows whose two times are alike. Each clock has its own.
  std::map<protocol::Clock, OverallRatio> overall() const;
};

}  // namespace opbench::compare
