#include "compare/comparison.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

namespace opbench::compare {

Comparison comparison_of(const spec::Case& subject, protocol::Pass pass) {
  return {.op_name = subject.op_name,
          .id = subject.id,
          .key = subject.key,
          .arguments = spec::describe(subject.config),
          .count = subject.count,
          .pass = pass};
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
  if (unproven > 0) spdlog::error("--strict: {} row(s) are not shown to be the same or faster", unproven);
  return failed || unproven > 0 || std::ranges::any_of(rows, [](const Comparison& row) {
           return row.verdict == stats::Verdict::slower || row.status == Pairing::failed_b ||
                  (row.agreement && row.agreement->fails_the_gate);
         });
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
