#include "compare/comparison.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "text/plural.h"
#include "text/strings.h"

namespace opbench::compare {

Comparison comparison_of(const spec::Case& subject, protocol::Pass pass) {
  return {.op_name = subject.op_name,
          .id = subject.id,
          .key = subject.key,
          .arguments = spec::describe(subject.config),
          .axes = subject.axes,
          .settings = subject.settings,
          .count = subject.count,
          .pass = pass};
}

Comparison comparison_of(const spec::Case& a, const spec::Case& b, protocol::Pass pass) {
  Comparison row = comparison_of(a, pass);
  if (b.variant) row.variant = b.variant->name;
  std::vector<std::string> b_call;
  if (b.variant || b.op_name != a.op_name) b_call.push_back(b.op_name);
  if (!b.variant && b.key != a.key) b_call.push_back(spec::describe(b.config));
  if (b.settings != a.settings) b_call.push_back(spec::describe(b.settings));
  row.b_call = text::join(b_call, " ");
  return row;
}

void keep_if_new(std::vector<protocol::Warning>& warnings, const protocol::Warning& warning) {
  if (std::ranges::count(warnings, warning.heading(), &protocol::Warning::heading) == 0)
    warnings.push_back(warning);
}

bool Comparison::has_failed() const {
  return status == Pairing::failed_a || status == Pairing::failed_b || status == Pairing::failed_both;
}

void Comparison::withhold_verdict() {
  ratio.reset();
  verdict.reset();
  more_time_ms.reset();
}

std::optional<stats::Ratio> Comparison::speedup() const {
  if (!ratio) return std::nullopt;
  return stats::Ratio{.value = 1 / ratio->value, .low = 1 / ratio->high, .high = 1 / ratio->low};
}

std::string Comparison::full_id() const {
  return op_name + '|' + id + (variant.empty() ? "" : '@' + variant);
}

void Comparison::set_warnings(const std::vector<protocol::Warning>& of_a,
                              const std::vector<protocol::Warning>& of_b) {
  const auto has = [](const auto& list, const protocol::Warning& warning) {
    return std::ranges::count(list, warning.heading(), &protocol::Warning::heading) > 0;
  };
  for (const auto* side : {&of_a, &of_b}) {
    for (const protocol::Warning& warning : *side) {
      if (warning.severity() == protocol::Severity::noise || has(warnings, warning)) continue;
      warnings.emplace_back(warning.text() + (!has(of_b, warning)   ? " (side A)"
                                              : !has(of_a, warning) ? " (side B)"
                                                                    : ""));
    }
  }
}

bool ComparisonReport::fails_gate(bool strict) const {
  // Cases that are new or mended in B need no proof.
  const auto unproven = std::ranges::count_if(rows, [&](const Comparison& row) {
    return strict && row.verdict != stats::Verdict::same && row.verdict != stats::Verdict::faster &&
           row.status != Pairing::only_b && row.status != Pairing::failed_a;
  });
  if (unproven > 0)
    spdlog::error("--strict: {} not shown to be the same or faster",
                  text::counted(unproven, "row is", "rows are"));
  return failed || unproven > 0 || std::ranges::any_of(rows, [](const Comparison& row) {
           return (row.verdict == stats::Verdict::slower && row.variant.empty()) ||
                  row.status == Pairing::failed_b || row.fails_its_check();
         });
}

ComparisonReport::Commit ComparisonReport::judge_commit() const {
  const auto is_bad = [](const Comparison& row) {
    return row.verdict == stats::Verdict::slower || (row.agreement && row.agreement->verdict == "mismatch");
  };
  const auto is_good = [](const Comparison& row) {
    return row.verdict == stats::Verdict::same || row.verdict == stats::Verdict::faster ||
           row.status == Pairing::only_b;
  };
  if (std::ranges::any_of(rows, is_bad)) return Commit::bad;
  return !failed && std::ranges::all_of(rows, is_good) ? Commit::good : Commit::untestable;
}

std::map<protocol::Clock, OverallRatio> ComparisonReport::overall() const {
  struct Sums {
    double logs = 0, rows = 0, a = 0, b = 0;
    bool counted = false;
  };
  std::map<protocol::Clock, Sums> by_clock;
  for (const Comparison& row : rows) {
    if (!row.ratio || !row.alike) continue;
    Sums& sums = by_clock[*row.clock];
    sums.logs += std::log(row.ratio->value);
    ++sums.rows;
    sums.counted |= row.count.has_value();
    sums.a += static_cast<double>(row.count.value_or(1)) * *row.a_ms;
    sums.b += static_cast<double>(row.count.value_or(1)) * *row.b_ms;
  }
  std::map<protocol::Clock, OverallRatio> ratios;
  for (const auto& [clock, sums] : by_clock)
    ratios[clock] = {std::exp(sums.logs / sums.rows),
                     sums.counted && sums.a > 0 ? std::optional(sums.b / sums.a) : std::nullopt};
  return ratios;
}

}  // namespace opbench::compare
