#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/records.h"
#include "stats/summary.h"

// Result rows as reports and comparisons see them: by case, with a case's repeats together.
namespace opbench::results {

/// One pass of a case, in each repeat that timed it.
struct Timing {
  protocol::Clock metric = protocol::Clock::host;
  std::vector<const Row*> rows;
  std::vector<stats::Summary> runs;  ///< One for each of `rows`.
  std::vector<double> samples;       ///< Of all of them.

  stats::Summary summary() const;
};

struct CaseRuns {
  std::string file;
  std::vector<Row> repeats;  ///< Never empty.

  const spec::Case& subject() const { return repeats.front().subject; }
  /// The first repeat that failed, or else the first that was skipped, or null.
  const Row* trouble() const;
  /// The check that found its results wrong, or null.
  const Check* mismatch() const;
  /// Nothing if no repeat has samples of that pass and metric. Automatic: the metric that the run went by.
  std::optional<Timing> timing(protocol::Pass pass, protocol::Clock metric) const;
  /// Of all repeats, one for each topic.
  std::vector<protocol::Warning> warnings() const;
};

/// In the order of each key's first row.
std::vector<CaseRuns> by_case(std::vector<Row> rows, const std::string& file);

/// Throws InputError for a file with no case, or with no sample of a metric that was asked for.
std::vector<CaseRuns> read_cases(const std::string& file, protocol::Clock metric);

int threads_of(const Row& row);
/// Every setting that a row ran under: its case's own, or else its run's flag, or else PyTorch's default.
spec::CaseSettings settings_in_effect(const Row& row);

/// What a sample is in this run, such as "discrete mode, cold cache". Times of two kinds do not compare.
std::string kind_of_sample(const Header& header);

}  // namespace opbench::results
