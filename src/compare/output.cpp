#include "compare/output.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "report/cell_text.h"
#include "report/fields.h"
#include "report/warnings.h"

namespace opbench::compare {
namespace {

using report::Cell, report::cell_of, report::Unit;

/// An end of the ratio's interval, if there is one.
Cell bound(const Comparison& row, double stats::Ratio::* end) {
  return row.ratio && std::isfinite(row.ratio->high) ? Cell(*row.ratio.*end) : Cell();
}

const report::Fields<Comparison> comparison_fields{
    {"op_name", "op", &Comparison::op_name},
    {"id", "id", &Comparison::id},
    {"key", "", &Comparison::key},
    {"arguments", "arguments", &Comparison::arguments},
    {"b_call", "B runs", [](auto& r) { return cell_of(r.b_call); }},
    {"count", "count", &Comparison::count},
    {"pass", "pass", &Comparison::pass},
    {"a_ms", "A", Unit::milliseconds, &Comparison::a_ms},
    {"b_ms", "B", Unit::milliseconds, &Comparison::b_ms},
    {"a_runs", "", &Comparison::a_runs},
    {"b_runs", "", &Comparison::b_runs},
    {"ratio", "B/A", Unit::ratio, [](auto& r) { return r.ratio ? Cell(r.ratio->value) : Cell(); }},
    {"low", "low", Unit::ratio, [](auto& r) { return bound(r, &stats::Ratio::low); }},
    {"high", "high", Unit::ratio, [](auto& r) { return bound(r, &stats::Ratio::high); }},
    {"verdict", "verdict", &Comparison::verdict},
    {"status", "", &Comparison::status},
    {"check", "check", [](auto& r) { return r.agreement ? Cell(r.agreement->verdict) : Cell(); }},
    {"relative_error", "rel. error",
     [](auto& r) { return r.agreement ? r.agreement->relative_error : std::nullopt; }},
    {"note", "note", [](auto& r) { return cell_of(r.note); }},
    {"metric", "clock", &Comparison::clock},
    {"warning", "warning", [](auto& r) { return report::headings_of(r.warnings); }},
    {"warnings", "", [](auto& r) { return report::texts_of(r.warnings); }}};

report::Facts tally(const ComparisonReport& found) {
  report::Facts counts;
  const auto add = [&](std::string_view name, bool even_if_none, auto is_counted) {
    const auto count = std::ranges::count_if(found.rows, is_counted);
    if (count > 0 || even_if_none) counts.emplace_back(name, std::to_string(count));
  };
  using enum stats::Verdict;
  for (const stats::Verdict verdict : {slower, faster, same, inconclusive}) {
    add(name_of(verdict), true,
        [&](const Comparison& row) { return row.status == Pairing::ok && row.verdict == verdict; });
  }
  for (const auto& named : {std::pair{Pairing::failed_b, "failed in B"},
                            {Pairing::failed_a, "failed in A"},
                            {Pairing::failed_both, "failed in both"},
                            {Pairing::only_a, "only in A"},
                            {Pairing::only_b, "only in B"},
                            {Pairing::skipped, "not timed"}}) {
    add(named.second, false, [&](const Comparison& row) { return row.status == named.first; });
  }
  for (const auto& named : {std::pair{"mismatch", "mismatched"},
                            {"failed", "failed in the check"},
                            {"not_checked", "not checked"}}) {
    add(named.second, false,
        [&](const Comparison& row) { return row.agreement && row.agreement->verdict == named.first; });
  }
  return counts;
}

report::Table comparison_table(const ComparisonReport& found) {
  report::Table table{.columns = columns_of(comparison_fields)};
  for (const Comparison& row : found.rows) table.rows.push_back(cells_of(comparison_fields, row));
  report::hide_empty_columns(table);
  report::hide_column_if_all(table, "pass", "forward");
  report::hide_column_if_all(table, "metric", "host");
  return table;
}

/// Each overall ratio, with the words that tell it from those of other clocks.
std::vector<std::pair<std::string, OverallRatio>> overall_ratios(const ComparisonReport& found) {
  const auto by_clock = found.overall();
  std::vector<std::pair<std::string, OverallRatio>> ratios;
  ratios.reserve(by_clock.size());
  for (const auto& [clock, ratio] : by_clock)
    ratios.emplace_back(by_clock.size() > 1 ? " in " + name_of(clock) + " time" : "", ratio);
  return ratios;
}

/// The rows' warnings, and then the notes.
std::vector<std::string> notes_of(const ComparisonReport& found) {
  report::WarningNotes warnings;
  for (const Comparison& row : found.rows) warnings.add(&row, row.op_name + '|' + row.id, row.warnings);
  std::vector<std::string> lines = warnings.lines();
  lines.insert(lines.end(), found.notes.begin(), found.notes.end());
  return lines;
}

/// The count of each verdict, and the overall ratios.
std::string conclusion(const ComparisonReport& found) {
  std::vector<std::string> counts;
  for (const auto& [name, count] : tally(found)) counts.push_back(fmt::format("{} {}", count, name));
  std::string line =
      fmt::format("{}, at a threshold of {:g}%.", text::join(counts, ", "), 100 * found.threshold);
  for (const auto& [by, ratio] : overall_ratios(found)) {
    line += fmt::format(" The geometric mean of B/A{} is {:.3f}.", by, ratio.geometric_mean);
    if (ratio.weighted) line += fmt::format(" Weighted by count, B/A{} is {:.3f}.", by, *ratio.weighted);
  }
  return line;
}

/// The page lists what needs attention first.
std::string page_of(ComparisonReport found) {
  std::ranges::stable_sort(found.rows, std::greater(), [](const Comparison& row) {
    const bool broken = row.status == Pairing::failed_b || (row.agreement && row.agreement->fails_the_gate);
    return std::tuple(broken, row.verdict == stats::Verdict::slower, row.ratio ? row.ratio->value : 0);
  });
  report::Facts totals = tally(found);
  for (const auto& [by, ratio] : overall_ratios(found)) {
    totals.emplace_back("geometric mean" + by, fmt::format("{:.3f}", ratio.geometric_mean));
    if (ratio.weighted) totals.emplace_back("weighted by count" + by, fmt::format("{:.3f}", *ratio.weighted));
  }
  return report::to_html({found.title, found.facts, totals, notes_of(found), found.threshold},
                         comparison_table(found));
}

void write_rows(os::Output& file, const ComparisonReport& found) {
  using enum report::Format;
  const std::string ending = text::lower(file.path().extension().string());
  report::write(file.stream(), comparison_table(found),
                ending == ".csv"  ? csv
                : ending == ".md" ? markdown
                                  : json);
  file.commit();
}

}  // namespace

Outputs::Outputs(OutputOptions options) : options_(std::move(options)) {
  options_.query.applied_to(comparison_table({}));
  if (!options_.file.empty())
    file_.emplace(options_.file, options_.force ? os::Existing::replace : os::Existing::refuse);
  if (!options_.html.empty()) page_ = report::open_page(options_.html);
}

void Outputs::keep(const ComparisonReport& found) {
  if (!file_ || !file_->is_regular()) return;
  // An Output is committed once, so each later version needs a new claim.
  if (auto claimed = std::exchange(file_, std::nullopt)) write_rows(*claimed, found);
  file_.emplace(options_.file, os::Existing::replace);
}

void Outputs::finish(std::ostream& out, const ComparisonReport& found) {
  // The files come first, since a closed pipe ends the program.
  std::exception_ptr unwritten;
  try {
    if (file_) write_rows(*file_, found);
    if (page_) {
      page_->write(page_of(found));
      page_->commit();
    }
  } catch (const os::WriteError&) {
    unwritten = std::current_exception();
  }
  report::write(out, options_.query.applied_to(comparison_table(found)), options_.format);
  std::vector<std::string> lines = notes_of(found);
  lines.push_back(conclusion(found));
  if (options_.format == report::Format::csv || options_.format == report::Format::json) {
    for (const std::string& line : lines) spdlog::info("{}", report::readable(line, {}));
  }
  report::write_footnotes(out, lines, options_.format);
  if (unwritten) std::rethrow_exception(unwritten);
}

}  // namespace opbench::compare
