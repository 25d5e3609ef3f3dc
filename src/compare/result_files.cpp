#include "compare/result_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "report/cases/case_page.h"
#include "stats/runs.h"

namespace opbench::compare {
namespace {

using protocol::Clock, protocol::Pass;
using results::CaseRuns, results::Timing;

std::optional<std::string> failure_of(const CaseRuns* runs) {
  const results::Row* row = runs != nullptr ? runs->trouble() : nullptr;
  if (row == nullptr || !is_failure(row->status)) return {};
  return row->error.empty() ? name_of(row->status) : text::first_line(row->error);
}

const results::Check* mismatch_of(const CaseRuns* runs) {
  if (runs == nullptr) return nullptr;
  const auto found = std::ranges::find_if(runs->repeats, results::mismatched);
  return found == runs->repeats.end() ? nullptr : &*found->check;
}

/// Only a new mismatch is B's fault. But a time is worth nothing on whichever side the result is wrong.
void mark_mismatch(Comparison& row, const results::Check* in_a, const results::Check* in_b) {
  const results::Check* shown = in_b != nullptr ? in_b : in_a;
  if (shown == nullptr) return;
  row.agreement = {.verdict = "mismatch",
                   .relative_error = shown->relative_error,
                   .fails_the_gate = in_a == nullptr,
                   .rerun = shown->rerun};
  if (!row.note.empty()) return;
  row.note = in_a == nullptr   ? "newly mismatches"
             : in_b == nullptr ? "mismatches in A"
                               : "mismatches on both sides";
  if (shown->reason) row.note += ": " + *shown->reason;
}

/// How many calls a replay ran. Null for other cases, and for later repeats.
Json calls_replayed(const results::Row& row) {
  return row.replay ? Json(row.replay->calls.replayed) : Json();
}

std::optional<Timing> timing_of(const CaseRuns* runs, Pass pass, Clock metric) {
  auto timing = runs != nullptr ? runs->timing(pass, metric) : std::nullopt;
  const auto has_no_time = [](const stats::Summary& run) { return !(run.median > 0); };
  return timing && std::ranges::any_of(timing->runs, has_no_time) ? std::nullopt : timing;
}

/// Where the runs went by different clocks, the times by one that both have. If there is none, their own.
std::pair<std::optional<Timing>, std::optional<Timing>> timings_by_one_clock(const CaseRuns* a,
                                                                             const CaseRuns* b, Pass pass,
                                                                             Clock metric) {
  auto own_a = timing_of(a, pass, metric), own_b = timing_of(b, pass, metric);
  if (own_a && own_b && own_a->metric != own_b->metric) {
    for (const Clock shared : {Clock::device, Clock::host}) {
      // A run that went by the host's clock may have had reason not to trust the device's.
      if (shared == Clock::device && (own_a->metric == Clock::host || own_b->metric == Clock::host)) continue;
      auto in_a = timing_of(a, pass, shared), in_b = timing_of(b, pass, shared);
      if (in_a && in_b) return {std::move(in_a), std::move(in_b)};
    }
  }
  return {std::move(own_a), std::move(own_b)};
}

std::vector<protocol::Warning> warnings_of(const CaseRuns* runs, Pass pass) {
  auto warnings = runs != nullptr ? runs->warnings() : std::vector<protocol::Warning>();
  std::erase_if(warnings, [&](const protocol::Warning& warning) { return warning.pass() != pass; });
  return warnings;
}

/// Collects the rows first, since how many there are sets the width of each one's interval.
class FileComparer {
 public:
  explicit FileComparer(const FileOptions& options) : options_(options) {}

  /// One of the two may be null.
  void add(const CaseRuns* a, const CaseRuns* b) {
    const auto a_failure = failure_of(a), b_failure = failure_of(b);
    for (const Pass pass : protocol::all_passes) {
      auto [in_a, in_b] = timings_by_one_clock(a, b, pass, options_.metric);
      if (pass == Pass::backward && (a_failure || b_failure || (!in_a && !in_b))) continue;

      Comparison& row = found_.rows.emplace_back(comparison_of((a != nullptr ? a : b)->subject(), pass));
      if (const auto& variant = (a != nullptr ? a : b)->subject().variant) row.id += '@' + variant->name;
      row.set_warnings(warnings_of(a, pass), warnings_of(b, pass));
      if (in_a && in_b && in_a->metric != in_b->metric) {
        row.note = fmt::format("A has {} times and B {} times", name_of(in_a->metric), name_of(in_b->metric));
        in_a = in_b = std::nullopt;
      }
      if (in_a || in_b) row.clock = (in_a ? in_a : in_b)->metric;
      if (in_a)
        std::tie(row.a_ms, row.a_runs) = std::pair(stats::typical_time(in_a->runs), std::ssize(in_a->runs));
      if (in_b)
        std::tie(row.b_ms, row.b_runs) = std::pair(stats::typical_time(in_b->runs), std::ssize(in_b->runs));
      if (a_failure || b_failure) {
        explain_failure(row, a_failure, b_failure, a != nullptr && b != nullptr);
      } else if (in_a && in_b) {
        row.note = unlikeness(*in_a, *in_b);
        row.alike = row.note.empty();
        open_.push_back({found_.rows.size() - 1, std::move(in_a->runs), std::move(in_b->runs)});
      } else if (in_a || b == nullptr) {
        std::tie(row.status, row.note) = std::pair(Pairing::only_a, "only in A");
      } else if (in_b || a == nullptr) {
        std::tie(row.status, row.note) = std::pair(Pairing::only_b, "only in B");
      } else if (row.note.empty()) {
        std::tie(row.status, row.note) = std::pair(Pairing::skipped, "not timed on either side");
      }
      mark_mismatch(row, mismatch_of(a), mismatch_of(b));
    }
  }

  ComparisonReport finish() && {
    const double error_rate = stats::error_rate_for(open_.size());
    std::size_t unrepeated = 0;
    for (const Open& open : open_) {
      Comparison& row = found_.rows[open.row];
      row.ratio = stats::ratio_of_runs(open.a, open.b, error_rate, options_.run_noise);
      if (row.alike) row.verdict = stats::judge(*row.ratio, options_.threshold);
      unrepeated += open.a.size() + open.b.size() == 2 ? 1 : 0;
    }
    for (Comparison& row : found_.rows) {
      if (row.agreement) row.withhold_verdict();
    }
    found_.threshold = options_.threshold;
    for (const std::string& difference : differences_)
      found_.notes.push_back("The runs differ in " + difference);
    if (unrepeated > 0) {
      found_.notes.push_back(
          fmt::format("{} of {} comparisons have one run a side, so a change under {:g}% cannot be told from "
                      "noise between runs. Measure with --repeat 5, or use opbench ab.",
                      unrepeated, open_.size(), 100 * options_.run_noise));
    }
    return std::move(found_);
  }

 private:
  struct Open {
    std::size_t row;
    std::vector<stats::Summary> a, b;
  };

  static void explain_failure(Comparison& row, const std::optional<std::string>& in_a,
                              const std::optional<std::string>& in_b, bool on_both_sides) {
    if (in_a && in_b) {
      std::tie(row.status, row.note) = std::pair(Pairing::failed_both, "fails on both sides: " + *in_b);
    } else if (in_b) {
      row.status = Pairing::failed_b;
      row.note = (on_both_sides ? "newly fails: " : "only in B, where it fails: ") + *in_b;
    } else {
      row.status = on_both_sides ? Pairing::failed_a : Pairing::only_a;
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
    if (a.sys_info.hostname != b.sys_info.hostname) {
      differences_.insert(fmt::format("host: {} and {}", a.sys_info.hostname, b.sys_info.hostname));
    }
    const std::string in_a = results::kind_of_sample(a), in_b = results::kind_of_sample(b);
    return in_a == in_b ? "" : in_a + " against " + in_b;
  }

  FileOptions options_;
  ComparisonReport found_;
  std::vector<Open> open_;
  std::set<std::string> differences_;
  std::map<std::pair<const results::Header*, const results::Header*>, std::string> unlike_runs_;
};

}  // namespace

ComparisonReport compare_files(const std::vector<CaseRuns>& a, const std::vector<CaseRuns>& b,
                               const FileOptions& options) {
  std::unordered_map<std::string_view, const CaseRuns*> unpaired;
  for (const CaseRuns& runs : b) unpaired.emplace(runs.subject().key, &runs);

  FileComparer comparer(options);
  for (const CaseRuns& runs : a) {
    const auto partner = unpaired.extract(runs.subject().key);
    comparer.add(&runs, partner ? partner.mapped() : nullptr);
  }
  for (const CaseRuns& runs : b) {
    if (unpaired.contains(runs.subject().key)) comparer.add(nullptr, &runs);
  }

  ComparisonReport found = std::move(comparer).finish();
  found.title = fmt::format("{} (B) against {} (A)", b[0].file, a[0].file);
  found.facts = report::facts_of({a[0].repeats[0].header.get(), b[0].repeats[0].header.get()});
  return found;
}

void require_a_common_case(const ComparisonReport& found) {
  const auto is_paired = [](const Comparison& row) {
    return row.status == Pairing::ok || row.status == Pairing::failed_a || row.status == Pairing::failed_b;
  };
  if (std::ranges::none_of(found.rows, is_paired))
    throw InputError("the two files have no measured case in common");
}

}  // namespace opbench::compare
