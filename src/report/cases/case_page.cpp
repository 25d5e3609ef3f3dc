#include "report/cases/case_page.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>

#include "report/cases/alternatives.h"
#include "report/cases/groups.h"
#include "report/cases/recorded_steps.h"
#include "text/strings.h"

namespace opbench::report {
namespace {

/// "LOW HIGH BARS", with each bar's height as a digit in base 36. The last bar takes all beyond the range,
/// which ends where outliers begin, so that they do not squeeze the rest into one bar.
std::string histogram(const results::Timing& timing) {
  const stats::Summary all = timing.runs.size() == 1 ? timing.runs[0] : stats::summarize(timing.samples);
  const double high = std::min(all.max, std::max(all.p95, all.median + 3 * all.iqr));
  std::array<int, 32> counts{};
  constexpr double last = counts.size() - 1;
  for (const double sample : timing.samples) {
    const double place = high > all.min ? (sample - all.min) / (high - all.min) * counts.size() : 0;
    ++counts.at(static_cast<std::size_t>(std::min(place, last)));
  }
  const std::int64_t tallest = std::ranges::max(counts);
  std::string text = fmt::format("{:.5g} {:.5g} ", all.min, high);
  for (const std::int64_t count : counts)
    text += "0123456789abcdefghijklmnopqrstuvwxyz"[(count * 35 + tallest - 1) / tallest];
  return text;
}

/// Gives each row the names of its alternatives, a line for each, so that the page sums them apart.
void add_alternatives(CaseTable& cases) {
  std::map<std::size_t, std::vector<std::string>> names;
  for (const auto& [name, rows] : alternatives_of(cases))
    for (std::size_t i = 0; i < rows.size() && !name.empty(); ++i) names[rows[i]].push_back(name);
  cases.table.columns.push_back({"alternatives", ""});
  for (const auto& [row, own] : names) cases.table.sparse[row]["alternatives"] = text::join(own, "\n");
}

Facts case_totals(const std::set<const results::CaseRuns*>& cases) {
  std::set<std::string> operators;
  std::size_t failed = 0, warned = 0;
  for (const results::CaseRuns* runs : cases) {
    operators.insert(runs->subject().op_name);
    failed += runs->trouble() != nullptr && is_failure(runs->trouble()->status) ? 1 : 0;
    warned += runs->warnings().empty() ? 0 : 1;
  }
  return {{cases.size() == 1 ? "case" : "cases", std::to_string(cases.size())},
          {operators.size() == 1 ? "operator" : "operators", std::to_string(operators.size())},
          {"failed", std::to_string(failed)},
          {"with warnings", std::to_string(warned)}};
}

}  // namespace

Facts facts_of(const std::vector<const results::Header*>& headers) {
  Facts facts;
  const auto add = [&](const char* name, const std::function<std::string(const results::Header&)>& value_of) {
    std::set<std::string> values;
    for (const results::Header* header : headers) values.insert(value_of(*header));
    values.erase("");
    if (values.empty()) return;
    constexpr std::size_t most = 3;
    facts.emplace_back(name, values.size() <= most
                                 ? text::join(values, " / ")
                                 : fmt::format("{} and {} more", *values.begin(), values.size() - 1));
  };
  add("device", [](const auto& header) { return header.sys_info.device_name; });
  add("libtorch", [](const auto& header) { return header.sys_info.libtorch_version; });
  add("samples", results::kind_of_sample);
  add("started", [](const auto& header) { return header.start_time; });
  return facts;
}

void save_case_page(const std::filesystem::path& path, const std::string& title, CaseTable cases) {
  std::set<const results::CaseRuns*> distinct;
  std::set<const results::Header*> headers;
  cases.table.columns.push_back({"histogram", ""});
  for (std::size_t r = 0; r < cases.entries.size(); ++r) {
    const auto& [runs, pass] = cases.entries[r];
    distinct.insert(runs);
    for (const results::Row& row : runs->repeats) headers.insert(row.header.get());
    if (pass) cases.table.sparse[r]["histogram"] = histogram(*runs->timing(*pass, cases.metric));
  }
  add_alternatives(cases);
  save_page(path,
            {.title = title,
             .facts = facts_of({headers.begin(), headers.end()}),
             .totals = case_totals(distinct),
             .notes = total_lines(cases),
             .steps = step_coverages(cases)},
            cases.table);
}

}  // namespace opbench::report
