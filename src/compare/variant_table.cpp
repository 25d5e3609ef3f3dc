#include "compare/variant_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "compare/standings.h"
#include "report/tables/cell_text.h"
#include "report/tables/query.h"
#include "report/tables/warnings.h"
#include "text/units.h"

namespace opbench::compare {
namespace {

using Line = std::span<const Comparison>;

constexpr auto winner_mark = " ★";

/// Under a few operations a byte, memory sets the pace.
std::string rate_text(const Comparison& row, double ms) {
  constexpr double least_flops_a_byte = 4;
  const bool computes = row.flops.value_or(0) > least_flops_a_byte * row.bytes.value_or(0);
  const double work = computes ? *row.flops : row.bytes.value_or(0);
  if (work <= 0) return {};
  const double per_second = work / Seconds(Milliseconds(ms)).count();
  return fmt::format("{:>{}}", text::rate(per_second, computes ? "FLOP/s" : "B/s"), computes ? 13 : 10);
}

std::string in_brackets(const std::optional<std::string>& word) { return word ? " (" + *word + ')' : ""; }

/// The row that gives a line's baseline its time.
const Comparison* first_timed(Line line) {
  const auto found = std::ranges::find_if(line, [](const Comparison& row) { return row.a_ms.has_value(); });
  return found == line.end() ? nullptr : &*found;
}

std::string baseline_cell(Line line) {
  const Comparison* row = first_timed(line);
  if (row == nullptr) {
    const auto fails = [](const Comparison& each) {
      return each.has_failed() && each.status != Pairing::failed_b;
    };
    return std::ranges::any_of(line, fails) ? "FAILED" : "";
  }
  return fmt::format("{:>7}{}{}{}", text::duration(Milliseconds(*row->a_ms)), rate_text(*row, *row->a_ms),
                     in_brackets(row->a_attention), row->winner == spec::baseline_name ? winner_mark : "");
}

/// An interval is even only in its logarithm, so a wide one is given by its ends.
std::string margin_text(const stats::Ratio& speedup) {
  constexpr double widest_even = 20, widest_known = 900;  // Percent.
  const double arm = 100 * (speedup.high / speedup.value - 1);
  if (arm <= widest_even) return fmt::format("±{:.{}f}%", arm, arm < 9.95 ? 1 : 0);
  return arm <= widest_known ? fmt::format("({:.3g}–{:.3g})", speedup.low, speedup.high) : "";
}

bool has_no_speed(const Comparison& row) {
  return !row.verdict || (row.has_failed() && row.status != Pairing::failed_a);
}

/// With a mark if it holds no difference, or leaves the verdict open.
std::string interval_text(const Comparison& row) {
  const char* doubt = row.verdict == stats::Verdict::same           ? " ="
                      : row.verdict == stats::Verdict::inconclusive ? " ?"
                                                                    : "";
  return margin_text(*row.speedup()) + doubt;
}

bool has_passed(const Comparison& row) { return row.agreement && row.agreement->verdict == "passed"; }

std::string variant_cell(const Comparison& row, Line line, bool checked, std::size_t interval_width) {
  if (row.agreement && row.agreement->verdict == "mismatch") return "MISMATCH";
  if (has_no_speed(row)) return "FAILED";
  const auto speedup = row.speedup();
  if (!speedup) return "not timed";
  std::string cell = fmt::format("{:>6} {:<{}}{}{}", times_text(speedup->value), interval_text(row),
                                 interval_width, rate_text(row, *row.b_ms), in_brackets(row.b_attention));
  if (row.clock != first_timed(line)->clock) cell += in_brackets(name_of(*row.clock) + " time");
  if (checked && !has_passed(row)) cell += " (not checked)";
  return row.winner == row.variant ? cell + winner_mark : cell;
}

report::Cell warnings_cell(Line line) {
  std::vector<protocol::Warning> all;
  for (const Comparison& row : line) {
    for (const protocol::Warning& warning : row.warnings) keep_if_new(all, warning);
  }
  return report::headings_of(all);
}

/// What colours a variant's cell.
std::string verdict_of(const Comparison& row) {
  return std::string(has_no_speed(row) ? "failed" : name_of(*row.verdict));
}

std::vector<Line> line_of_each(const std::vector<Comparison>& rows) {
  std::vector<Line> lines;
  for (const Line line : lines_of(rows)) lines.insert(lines.end(), line.size(), line);
  return lines;
}

}  // namespace

std::vector<std::size_t> in_whole_lines(const ComparisonReport& found, const std::vector<std::size_t>& order,
                                        std::size_t top) {
  const std::vector<Line> line_of = line_of_each(found.rows);
  std::set<const Comparison*> taken;
  std::vector<std::size_t> rows;
  for (const std::size_t place : order) {
    if ((top > 0 && taken.size() == top) || !taken.insert(line_of[place].data()).second) continue;
    for (const Comparison& row : line_of[place]) rows.push_back(&row - found.rows.data());
  }
  return rows;
}

report::Table variant_table(const ComparisonReport& found, const std::vector<std::size_t>& shown,
                            const std::vector<report::Axes>& axes) {
  using report::Role, report::Unit;
  const std::vector<std::string> names = variant_names(found.rows);
  report::Table table{.columns = {{"op_name", "op"},
                                  {"arguments", "case"},
                                  {"settings", "settings"},
                                  {"pass", "pass"},
                                  {"metric", "clock"},
                                  {"a_ms", spec::baseline_name, Unit::plain, Role::verdict}}};
  for (const std::string& name : names)
    table.columns.push_back({"variant." + name, name, Unit::plain, Role::verdict});
  table.columns.push_back({"warning", "warning", Unit::plain, Role::remark});

  const std::vector<Line> line_of = line_of_each(found.rows);
  std::map<std::string, std::size_t> interval_widths;
  for (const std::size_t place : shown) {
    const Comparison& row = found.rows[place];
    std::size_t& width = interval_widths[row.variant];
    if (row.speedup()) width = std::max(width, report::display_width(interval_text(row)));
  }
  std::set<std::string> known_axes;
  for (const std::size_t place : shown) {
    const Line line = line_of[place];
    const Comparison &first = line.front(), *timed = first_timed(line);
    if (&first != &found.rows[place]) continue;
    auto& cells = table.rows.emplace_back(std::vector<report::Cell>{
        first.op_name, axes[place].empty() ? first.arguments : report::axes_text(axes[place]),
        report::cell_of(spec::describe(first.settings)), name_of(first.pass),
        timed != nullptr ? name_of(*timed->clock) : report::Cell(), baseline_cell(line)});
    if (timed == nullptr) table.verdicts[{table.rows.size() - 1, cells.size() - 1}] = "failed";
    for (const std::string& name : names) {
      const auto own = std::ranges::find(line, name, &Comparison::variant);
      if (own != line.end()) table.verdicts[{table.rows.size() - 1, cells.size()}] = verdict_of(*own);
      cells.emplace_back(own == line.end() ? ""
                                           : variant_cell(*own, line, found.checks, interval_widths[name]));
    }
    cells.push_back(warnings_cell(line));
    auto& own_axes = table.sparse.emplace_back();
    for (const auto& [name, value] : axes[place]) {
      own_axes["axis." + name] = value;
      if (known_axes.insert(name).second) table.columns.push_back({"axis." + name, ""});
    }
  }
  // The mean and the wins of a single case would repeat its line.
  const bool one_case = found.rows.front().key == found.rows.back().key;
  for (Standing& standing : standings_of(found)) {
    if (one_case && !standing.name.starts_with("fast_")) continue;
    auto& cells =
        table.rows.emplace_back(std::vector<report::Cell>{{}, standing.name, {}, name_of(standing.pass), {}});
    for (const std::string& figure : standing.figures) cells.emplace_back(' ' + figure);
    cells.emplace_back();
    table.sparse.emplace_back();
  }
  report::hide_empty_columns(table);
  report::hide_column_if_all(table, "op_name", found.rows.front().op_name);
  report::hide_column_if_all(table, "pass", "forward");
  report::hide_column_if_all(table, "metric", "host");
  return table;
}

std::vector<std::string> variant_legend(const ComparisonReport& found,
                                        const std::vector<report::Axes>& axes) {
  const Comparison& first = found.rows.front();
  const auto has_that_operator = [&](const Comparison& row) { return row.op_name == first.op_name; };
  std::vector<std::string> lines;
  if (std::ranges::all_of(found.rows, has_that_operator)) {
    lines.push_back(fmt::format("The baseline is {}.", first.op_name));
    if (!axes.front().empty() && !first.arguments.empty())
      lines.back() += fmt::format(" Its arguments in the first case are ({}).", first.arguments);
  }
  lines.push_back(fmt::format(
      "Speedups over the baseline. ★ shown to be fastest, = the same within {:g}%, ? inconclusive.",
      100 * found.threshold));
  const auto passed = std::ranges::count_if(found.rows, has_passed);
  lines.push_back(!found.checks ? "No output was checked."
                  : passed == std::ssize(found.rows)
                      ? "Every variant's outputs were checked against the baseline's, and passed."
                      : fmt::format("Outputs were checked against the baseline's: {} of {} passed.", passed,
                                    found.rows.size()));
  return lines;
}

}  // namespace opbench::compare
