#include "compare/output.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "compare/standings.h"
#include "compare/variant_table.h"
#include "report/tables/cell_text.h"
#include "report/tables/fields.h"
#include "report/tables/warnings.h"
#include "text/units.h"

namespace opbench::compare {
namespace {

using report::Cell, report::cell_of, report::Role, report::Unit;

/// An end of the ratio's interval, if there is one.
Cell bound(const Comparison& row, double stats::Ratio::* end) {
  return row.ratio && std::isfinite(row.ratio->high) ? Cell(*row.ratio.*end) : Cell();
}

Cell speedup(const Comparison& row, double stats::Ratio::* part) {
  const bool known = row.ratio && (part == &stats::Ratio::value || std::isfinite(row.ratio->high));
  return known ? Cell(*row.speedup().*part) : Cell();
}

/// A wrong result has no rate.
Cell per_second(const Comparison& row, std::optional<double> work, std::optional<double> ms) {
  return row.verdict && work && ms ? Cell(*work / Seconds(Milliseconds(*ms)).count()) : Cell();
}

const report::Fields<Comparison> comparison_fields{
    {"op_name", "op", &Comparison::op_name},
    {"id", "id", &Comparison::id},
    {"key", "", &Comparison::key},
    {"arguments", "arguments", &Comparison::arguments},
    {"b_call", "B runs", Role::remark, [](auto& r) { return cell_of(r.b_call); }},
    {"count", "count", &Comparison::count},
    {"pass", "pass", &Comparison::pass},
    {"a_ms", "A", Unit::milliseconds, &Comparison::a_ms},
    {"b_ms", "B", Unit::milliseconds, &Comparison::b_ms},
    {"a_runs", "", &Comparison::a_runs},
    {"b_runs", "", &Comparison::b_runs},
    {"ratio", "B/A", Unit::ratio, [](auto& r) { return r.ratio ? Cell(r.ratio->value) : Cell(); }},
    {"low", "low", Unit::ratio, [](auto& r) { return bound(r, &stats::Ratio::low); }},
    {"high", "high", Unit::ratio, [](auto& r) { return bound(r, &stats::Ratio::high); }},
    {"verdict", "verdict", Role::verdict, &Comparison::verdict},
    {"status", "", &Comparison::status},
    {"check", "check", Role::verdict,
     [](auto& r) { return r.agreement ? Cell(r.agreement->verdict) : Cell(); }},
    {"relative_error", "rel. error", Unit::relative_error, Role::detail,
     [](auto& r) { return r.agreement ? r.agreement->relative_error : std::nullopt; }},
    {"note", "note", Role::remark, [](auto& r) { return cell_of(r.note); }},
    {"metric", "clock", &Comparison::clock},
    {"warning", "warning", Role::remark, [](auto& r) { return report::headings_of(r.warnings); }},
    {"warnings", "", [](auto& r) { return report::texts_of(r.warnings); }},
    {"variant", "variant", [](auto& r) { return cell_of(r.variant); }},
    {"settings", "settings", [](auto& r) { return cell_of(spec::describe(r.settings)); }},
    {"speedup", "", Unit::ratio, [](auto& r) { return speedup(r, &stats::Ratio::value); }},
    {"speedup_low", "", Unit::ratio, [](auto& r) { return speedup(r, &stats::Ratio::low); }},
    {"speedup_high", "", Unit::ratio, [](auto& r) { return speedup(r, &stats::Ratio::high); }},
    {"winner", "", [](auto& r) { return cell_of(r.winner); }},
    {"more_time_ms", "needs", Unit::milliseconds, Role::extra, &Comparison::more_time_ms},
    {"flops", "", &Comparison::flops},
    {"bytes", "", Unit::bytes, &Comparison::bytes},
    {"a_flops_per_second", "", Unit::flops_per_second,
     [](auto& r) { return per_second(r, r.flops, r.a_ms); }},
    {"b_flops_per_second", "", Unit::flops_per_second,
     [](auto& r) { return per_second(r, r.flops, r.b_ms); }},
    {"a_bytes_per_second", "", Unit::bytes_per_second,
     [](auto& r) { return per_second(r, r.bytes, r.a_ms); }},
    {"b_bytes_per_second", "", Unit::bytes_per_second,
     [](auto& r) { return per_second(r, r.bytes, r.b_ms); }},
    {"a_attention_backend", "", &Comparison::a_attention},
    {"b_attention_backend", "", &Comparison::b_attention},
    {"a_first_call_ms", "", Unit::milliseconds, &Comparison::a_first_call_ms},
    {"b_first_call_ms", "", Unit::milliseconds, &Comparison::b_first_call_ms},
    {"rerun", "", [](auto& r) { return r.agreement ? r.agreement->rerun : std::nullopt; }}};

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
  std::set<std::string> known;
  for (const Comparison& row : found.rows) {
    table.rows.push_back(cells_of(comparison_fields, row));
    auto& own = table.sparse.emplace_back();
    for (const auto& [prefix, values] :
         {std::pair("axis.", row.axes), std::pair("settings.", Json(row.settings))}) {
      for (const auto& item : values.items()) {
        const std::string field = prefix + item.key();
        own[field] = report::json_cell(item.value());
        if (known.insert(field).second) table.columns.push_back({field, ""});
      }
    }
  }
  report::hide_empty_columns(table);
  report::hide_column_if_all(table, "pass", "forward");
  report::hide_column_if_all(table, "metric", "host");
  return table;
}

/// Each overall ratio, with the words that tell it from those of other clocks.
std::vector<std::pair<std::string, OverallRatio>> overall_ratios(const ComparisonReport& found) {
  const auto by_clock = found.overall();
  std::vector<std::pair<std::string, OverallRatio>> ratios;
  if (found.has_variants()) return ratios;  // Alternatives have no common mean.
  ratios.reserve(by_clock.size());
  for (const auto& [clock, ratio] : by_clock)
    ratios.emplace_back(by_clock.size() > 1 ? " in " + name_of(clock) + " time" : "", ratio);
  return ratios;
}

/// The warnings of the rows `shown`, and then the notes.
std::vector<std::string> notes_of(const ComparisonReport& found, const std::vector<std::size_t>& shown) {
  report::WarningNotes warnings;
  for (const std::size_t place : shown) {
    const Comparison& row = found.rows[place];
    warnings.add(&row, row.full_id(), row.warnings);
  }
  std::vector<std::string> lines = warnings.lines();
  lines.insert(lines.end(), found.notes.begin(), found.notes.end());
  return lines;
}

/// What rows say that their table has no room for: how to see a mismatch again, and a variant's note. Rows of
/// one operator and variant that ended alike share a line.
std::vector<std::string> troubles_of(const ComparisonReport& found) {
  std::vector<std::pair<const Comparison*, std::size_t>> troubles;
  const auto kind_of = [](const Comparison& row) {
    return std::tuple(row.op_name, row.variant, row.status, row.agreement ? row.agreement->verdict : "");
  };
  for (const Comparison& row : found.rows) {
    if (row.variant.empty() ? !(row.agreement && row.agreement->rerun) : row.note.empty()) continue;
    const auto alike =
        std::ranges::find(troubles, kind_of(row), [&](const auto& each) { return kind_of(*each.first); });
    if (alike == troubles.end()) {
      troubles.emplace_back(&row, 0);
    } else {
      ++alike->second;
    }
  }
  std::vector<std::string> lines;
  for (const auto& [row, more] : troubles) {
    const std::string check = row->agreement && row->agreement->verdict == "mismatch" ? "mismatch: " : "";
    lines.push_back(fmt::format("{}{}: {}{}", row->full_id(),
                                more > 0 ? fmt::format(" (and {} more)", more) : "", check, row->note));
    if (row->agreement && row->agreement->rerun)
      lines.push_back("To see it again: " + *row->agreement->rerun);
  }
  return lines;
}

/// The standings as the page shows them: a heading, and then a row for each.
std::vector<std::vector<std::string>> standings_table(const ComparisonReport& found) {
  std::vector<std::vector<std::string>> table{{"", spec::baseline_name}};
  std::ranges::copy(variant_names(found.rows), std::back_inserter(table[0]));
  for (const Standing& standing : standings_of(found)) {
    auto& row = table.emplace_back(standing.figures);
    row.insert(row.begin(), standing.title());
  }
  return table;
}

/// The same where the table has no place for them: "wins: baseline 0% (0 of 2), fused 100% (2 of 2)".
std::vector<std::string> standing_lines(const ComparisonReport& found) {
  const auto table = standings_table(found);
  std::vector<std::string> lines;
  for (std::size_t row = 1; row < table.size(); ++row) {
    std::vector<std::string> parts;
    for (std::size_t column = 1; column < table[0].size(); ++column) {
      if (!table[row][column].empty()) parts.push_back(table[0][column] + ' ' + table[row][column]);
    }
    lines.push_back(table[row][0] + ": " + text::join(parts, ", "));
  }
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

/// The page of two sides lists what needs attention first. That of variants keeps each case's rows together.
std::string page_of(ComparisonReport found) {
  std::vector<std::size_t> every_row(found.rows.size());
  std::iota(every_row.begin(), every_row.end(), 0);
  report::Page page{.title = found.title,
                    .facts = found.facts,
                    .totals = tally(found),
                    .notes = notes_of(found, every_row),
                    .threshold = found.threshold};
  for (const auto& [by, ratio] : overall_ratios(found)) {
    page.totals.emplace_back("geometric mean" + by, fmt::format("{:.3f}", ratio.geometric_mean));
    if (ratio.weighted)
      page.totals.emplace_back("weighted by count" + by, fmt::format("{:.3f}", *ratio.weighted));
  }
  if (found.has_variants()) {
    page.standings = standings_table(found);
  } else {
    std::ranges::stable_sort(found.rows, std::greater(), [](const Comparison& row) {
      const bool broken = row.status == Pairing::failed_b || !row.verdict;
      return std::tuple(broken, row.verdict == stats::Verdict::slower, row.ratio ? row.ratio->value : 0);
    });
  }
  return report::to_html(page, comparison_table(found));
}

bool is_for_people(report::Format format) {
  return format == report::Format::table || format == report::Format::markdown;
}

/// Writes the table, and gives the lines that belong under it.
std::vector<std::string> write_table(std::ostream& out, const ComparisonReport& found,
                                     const report::Query& query, report::Format format) {
  const report::Table rows = comparison_table(found);
  std::vector<std::string> lines;
  std::vector<std::size_t> shown = report::matching_rows(rows, query.filters);
  if (found.has_variants() && is_for_people(format) && query.columns.empty()) {
    report::sort_rows(rows, query.sort, shown);
    shown = in_whole_lines(found, shown, query.top);
    const std::vector<report::Axes> axes = report::naming_axes(rows);
    report::write(out, variant_table(found, shown, axes), format);
    lines = variant_legend(found, axes);
  } else {
    shown = query.arranged(rows, std::move(shown));
    report::write(out, query.applied_to(rows), format);
    if (found.has_variants()) {
      lines = standing_lines(found);
    }
  }
  for (const auto& more : {troubles_of(found), notes_of(found, shown)})
    lines.insert(lines.end(), more.begin(), more.end());
  lines.push_back(conclusion(found));
  return lines;
}

void write_rows(os::Output& file, const ComparisonReport& found) {
  using enum report::Format;
  const std::string ending = text::lower(file.path().extension().string());
  const report::Format format = ending == ".csv" ? csv : ending == ".md" ? markdown : json;
  const std::vector<std::string> lines = write_table(file.stream(), found, {}, format);
  // The table of variants cannot be read without them.
  if (found.has_variants()) report::write_footnotes(file.stream(), lines, format);
  file.commit();
}

}  // namespace

Outputs::Outputs(OutputOptions options, const ComparisonReport& expected) : options_(std::move(options)) {
  options_.query.applied_to(comparison_table(expected));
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
  const std::vector<std::string> lines = write_table(out, found, options_.query, options_.format);
  if (!is_for_people(options_.format)) {
    for (const std::string& line : lines) spdlog::info("{}", report::readable(line, {}));
  }
  report::write_footnotes(out, lines, options_.format);
  if (unwritten) std::rethrow_exception(unwritten);
}

}  // namespace opbench::compare
