#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/warning.h"
#include "report/page/page.h"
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
  std::optional<std::string> rerun;  ///< The command that shows a mismatch again.
};

/// One pass of one case, on the baseline (A) and on the other side (B), which may be a variant.
struct Comparison {
  std::string op_name, id, key, arguments;
  Json axes;
  spec::CaseSettings settings;
  std::string variant;  ///< Empty where B is none.
  std::string b_call;   ///< What B ran, where that is another call.
  std::optional<std::int64_t> count;
  protocol::Pass pass = protocol::Pass::forward;
  Pairing status = Pairing::ok;
  std::optional<protocol::Clock> clock;  ///< Of both times.
  std::optional<double> a_ms, b_ms;
  std::int64_t a_runs = 0, b_runs = 0;  ///< The processes that each time comes from.
  std::optional<stats::Ratio> ratio;
  bool alike = true;  ///< Whether the two times are the same kind of sample.
  std::optional<stats::Verdict> verdict = stats::Verdict::inconclusive;  ///< None where B is wrong.
  std::optional<double> more_time_ms;  ///< About how much more would close an open verdict.
  std::string winner;                  ///< Of the case's baseline and variants, if one is shown to be.
  std::optional<double> flops, bytes;  ///< A's work in one call.
  std::optional<std::string> a_attention, b_attention;     ///< The attention backends that ran.
  std::optional<double> a_first_call_ms, b_first_call_ms;  ///< Of Python code: the longest of all rounds.
  std::optional<Agreement> agreement;
  std::string note;
  std::vector<protocol::Warning> warnings;

  /// Takes each topic once, and names the side if only one has it. Warnings of noise are left out, since the
  /// ratio's interval accounts for that.
  void set_warnings(const std::vector<protocol::Warning>& of_a, const std::vector<protocol::Warning>& of_b);

  bool has_failed() const;
  bool fails_its_check() const { return agreement && agreement->fails_the_gate; }
  /// The speed of a wrong result is no finding, so such a row keeps only its times.
  void withhold_verdict();
  /// A's time over B's.
  std::optional<stats::Ratio> speedup() const;
  /// "OP|ID", and "@VARIANT" if it has one.
  std::string full_id() const;
};

Comparison comparison_of(const spec::Case& subject, protocol::Pass pass);
Comparison comparison_of(const spec::Case& a, const spec::Case& b, protocol::Pass pass);

/// Adds a warning unless its topic is there.
void keep_if_new(std::vector<protocol::Warning>& warnings, const protocol::Warning& warning);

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

  bool checks = false;         ///< Whether every row was to be checked.
  std::vector<double> fast_p;  ///< The speedups for which KernelBench's score is wanted.

  bool has_variants() const { return !rows.empty() && !rows.front().variant.empty(); }
  /// Whether the command exits 1: B fails where A does not, computes something else, or is slower and no
  /// variant. If `strict`, also where a case of A is not shown to be the same or faster, which is logged.
  bool fails_gate(bool strict) const;
  /// What the rows say about B's commit: bad if one is slower or wrong, and else good if all have a verdict.
  enum class Commit { good, bad, untestable };
  Commit judge_commit() const;
  /// Of the rows whose two times are alike. Each clock has its own.
  std::map<protocol::Clock, OverallRatio> overall() const;
};

}  // namespace opbench::compare
