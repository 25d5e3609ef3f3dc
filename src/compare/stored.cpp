#include "compare/stored.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "report/case_page.h"
#include "stats/runs.h"

namespace opbench::compare {
namespace {

using protocol::Clock, protocol::Pass;
using results::CaseRuns, results::Timing;

std::optional<std::string> failure_of(const CaseRuns* runs) {
  const results::Row* row = runs != nullptr ? runs->trouble() : nullptr;
  if (row == nullptr || !is_failure(row->status)) return {};
  return row->error.empty() ? name_of(row->status) : row->error.substr(0, row->error.find('\n'));
}

bool has_mismatch(const CaseRuns* runs) {
  return runs != nullptr && std::ranges::any_of(runs->repeats, results::mismatched);
}

/// How many calls a replay ran. Null for other cases, and for later repeats.
Json calls_replayed(const results::Row& row) {
  return row.replay.contains("replayed") ? row.replay["replayed"] : Json();
}

std::optional<Timing> timing_of(const CaseRuns* runs, Pass pass, Clock metric) {
  auto timing = runs != nullptr ? runs->timing(pass, metric) : std::nullopt;
  const auto has_no_time = [](const stats::Summary& run) { return !(run.median > 0); };
  return timing && std::ranges::any_of(timing->runs, has_no_time) ? std::nullopt : timing;
}

/// Collects the rows first, since how many there are sets the width of each one's interval.
class StoredComparer {
 public:
  explicit StoredComparer(const StoredOptions& options) : options_(options) {}

  /// One of the two may be null.
  void add(const CaseRuns* a, const CaseRuns* b) {
    const auto a_failure = failure_of(a), b_failure = failure_of(b);
    for (const Pass pass : {Pass::forward, Pass::backward}) {
      auto in_a = timing_of(a, pass, options_.metric), in_b = timing_of(b, pass, options_.metric);
      if (in_a && in_b && in_a->metric != in_b->metric) {
        // Every run has host times, PARAM's too.
        in_a = timing_of(a, pass, Clock::host);
        in_b = timing_of(b, pass, Clock::host);
      }
      if (pass == Pass::backward && (a_failure || b_failure || (!in_a && !in_b))) continue;

      Comparison& row = findings_.rows.emplace_back(comparison_of((a != nullptr ? a : b)->subject(), pass));
      if (in_a)
        std::tie(row.a_ms, row.a_runs) = std::pair(stats::typical_time(in_a->runs), std::ssize(in_a->runs));
      if (in_b)
        std::tie(row.b_ms, row.b_runs) = std::pair(stats::typical_time(in_b->runs), std::ssize(in_b->runs));
      if (a_failure || b_failure) {
        explain_failure(row, a_failure, b_failure, a != nullptr && b != nullptr);
      } else if (in_a && in_b) {
        row.note = unlikeness(*in_a, *in_b);
        row.alike = row.note.empty();
        open_.push_back({findings_.rows.size() - 1, std::move(in_a->runs), std::move(in_b->runs)});
      } else if (in_a || b == nullptr) {
        std::tie(row.status, row.note) = std::pair(Status::only_a, "only in A");
      } else if (in_b || a == nullptr) {
        std::tie(row.status, row.note) = std::pair(Status::only_b, "only in B");
      } else {
        std::tie(row.status, row.note) = std::pair(Status::skipped, "not timed on either side");
      }
      if (pass == Pass::forward && has_mismatch(b)) {
        row.agreement = {.verdict = "mismatch", .fails_the_gate = !has_mismatch(a)};
        if (row.note.empty()) row.note = has_mismatch(a) ? "mismatches on both sides" : "newly mismatches";
      }
    }
  }

  Findings finish() && {
    const double error_rate = stats::error_rate_for(open_.size());
    std::size_t unrepeated = 0;
    for (const Open& open : open_) {
      Comparison& row = findings_.rows[open.row];
      row.ratio = stats::ratio_of_runs(open.a, open.b, error_rate, options_.run_noise);
      if (row.alike) row.verdict = stats::judge(*row.ratio, options_.threshold);
      unrepeated += open.a.size() + open.b.size() == 2 ? 1 : 0;
    }
    findings_.threshold = options_.threshold;
    for (const std::string& difference : differences_)
      findings_.notes.push_back("The runs differ in " + difference);
    if (unrepeated > 0) {
      findings_.notes.push_back(
          fmt::format("{} of {} comparisons have one run a side, so a change under {:g}% cannot be told from "
                      "noise between runs. Measure with --repeat 5, or use opbench ab.",
                      unrepeated, open_.size(), 100 * options_.run_noise));
    }
    return std::move(findings_);
  }

 private:
  struct Open {
    std::size_t row;
    std::vector<stats::Summary> a, b;
  };

  static void explain_failure(Comparison& row, const std::optional<std::string>& in_a,
                              const std::optional<std::string>& in_b, bool on_both_sides) {
    if (in_a && in_b) {
      std::tie(row.status, row.note) = std::pair(Status::failed_both, "fails on both sides: " + *in_b);
    } else if (in_b) {
      row.status = Status::failed_b;
      row.note = (on_both_sides ? "newly fails: " : "only in B, where it fails: ") + *in_b;
    } else {
      row.status = on_both_sides ? Status::failed_a : Status::only_a;
      row.note = (on_both_sides ? "failed in A: " : "only in A, where it failed: ") + *in_a;
    }
  }

  /// Why the two timings support no verdict, if so. Notes what else differs between their runs.
  std::string unlikeness(const Timing& a, const Timing& b) {
    const results::Header* reference = a.rows[0]->header.get();
    for (const std::string& name : results::changed_files(a.rows[0]->files, b.rows[0]->files))
      differences_.insert("the contents of " + name);
    std::string reason;
    const Json in_a = calls_replayed(*a.rows[0]), in_b = calls_replayed(*b.rows[0]);
    if (in_a != in_b) reason = fmt::format("A replayed {} calls and B {}", to_line(in_a), to_line(in_b));
    for (const Timing* side : {&a, &b}) {
      for (const results::Row* row : side->rows) {
        if (row->measurement.profiler) reason = "measured under " + *row->measurement.profiler;
        const auto [known, is_new] = unlike_runs_.try_emplace({reference, row->header.get()});
        if (is_new) known->second = compare_runs(*reference, *row->header);
        if (!known->second.empty()) reason = known->second;
      }
    }
    return reason;
  }

  std::string compare_runs(const results::Header& a, const results::Header& b) {
    for (std::string& difference : results::differences(a, b)) differences_.insert(std::move(difference));
    if (a.fact("hostname") != b.fact("hostname")) {
      differences_.insert(fmt::format("host: {} and {}", a.fact("hostname"), b.fact("hostname")));
    }
    const std::string in_a = results::kind_of_sample(a), in_b = results::kind_of_sample(b);
    return in_a == in_b ? "" : in_a + " against " + in_b;
  }

  StoredOptions options_;
  Findings findings_;
  std::vector<Open> open_;
  std::set<std::string> differences_;
  std::map<std::pair<const results::Header*, const results::Header*>, std::string> unlike_runs_;
};

}  // namespace

Findings compare_stored(const std::vector<CaseRuns>& a, const std::vector<CaseRuns>& b,
                        const StoredOptions& options) {
  std::unordered_map<std::string_view, const CaseRuns*> unpaired;
  for (const CaseRuns& runs : b) unpaired.emplace(runs.subject().key, &runs);

  StoredComparer comparer(options);
  for (const CaseRuns& runs : a) {
    const auto partner = unpaired.extract(runs.subject().key);
    comparer.add(&runs, partner ? partner.mapped() : nullptr);
  }
  for (const CaseRuns& runs : b) {
    if (unpaired.contains(runs.subject().key)) comparer.add(nullptr, &runs);
  }

  Findings findings = std::move(comparer).finish();
  findings.title = fmt::format("{} (B) against {} (A)", b[0].file, a[0].file);
  findings.facts = report::facts_of({a[0].repeats[0].header.get(), b[0].repeats[0].header.get()});
  return findings;
}

}  // namespace opbench::compare
