#include "compare/variant_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "compare/standings.h"
#include "report/cell_text.h"
#include "report/query.h"
#include "report/warnings.h"
#include "text/strings.h"
#include "text/units.h"

namespace opbench::compare {
namespace {

using Line = std::span<const Comparison>;

constexpr auto winner_mark = " ★";

/// Axes name a case in far less room than its arguments, where they tell the cases of each operator apart.
class CaseLabels {
 public:
  explicit CaseLabels(const std::vector<Comparison>& rows) {
    std::map<std::string, const Comparison*> by_label;
    for (const Comparison& row : rows) {
      const Comparison& first =
          *by_label.try_emplace(row.op_name + '\n' + spec::describe(row.settings) + '\n' + axes_of(row), &row)
               .first->second;
      if (row.axes.empty() || first.arguments != row.arguments) by_arguments_.insert(row.op_name);
    }
  }

  std::string operator()(const Comparison& row) const {
    return uses_axes(row) ? axes_of(row) : row.arguments;
  }
  bool uses_axes(const Comparison& row) const { return !by_arguments_.contains(row.op_name); }

 private:
  static std::string axes_of(const Comparison& row) {
    std::vector<std::string> parts;
    for (const auto& [name, value] : row.axes.items())
      parts.push_back(name + '=' + report::exact_text(report::json_cell(value)));
    return text::join(parts, " ");
  }

  std::set<std::string> by_arguments_;
};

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

std::string variant_cell(const Comparison& row, Line line, bool checked) {
  if (row.agreement && row.agreement->verdict == "mismatch") return "MISMATCH";
  if (!row.verdict || (row.has_failed() && row.status != Pairing::failed_a)) return "FAILED";
  const auto speedup = row.speedup();
  if (!speedup) return "not timed";
  const char* doubt = row.verdict == stats::Verdict::same           ? "="
                      : row.verdict == stats::Verdict::inconclusive ? "?"
                                                                    : "";
  std::string cell = fmt::format("{:>6} {:<6}{}{}", times_text(speedup->value), margin_text(*speedup) + doubt,
                                 rate_text(row, *row.b_ms), in_brackets(row.b_attention));
  if (row.clock != first_timed(line)->clock) cell += in_brackets(name_of(*row.clock) + " time");
  if (checked && (!row.agreement || row.agreement->verdict != "passed")) cell += " (not checked)";
  return row.winner == row.variant ? cell + winner_mark : cell;
}

report::Cell warnings_cell(Line line) {
  std::vector<protocol::Warning> all;
  for (const Comparison& row : line) {
    for (const protocol::Warning& warning : row.warnings) keep_if_new(all, warning);
  }
  return report::headings_of(all);
}

}  // namespace

report::Table variant_table(const ComparisonReport& found, const std::vector<std::size_t>& order,
                            std::size_t top) {
  const std::vector<std::string> names = variant_names(found.rows);
  report::Table table{.columns = {{"op_name", "op"},
                                  {"case", "case"},
                                  {"settings", "settings"},
                                  {"pass", "pass"},
                                  {"metric", "clock"},
                                  {"a_ms", spec::baseline_name}}};
  for (const std::string& name : names) table.columns.push_back({"variant." + name, name});
  table.columns.push_back({"warning", "warning"});

  std::vector<Line> line_of_row;
  for (const Line line : lines_of(found.rows)) line_of_row.insert(line_of_row.end(), line.size(), line);
  const CaseLabels label_of(found.rows);
  std::set<const Comparison*> shown;
  for (const std::size_t place : order) {
    const Line line = line_of_row[place];
    if ((top > 0 && shown.size() == top) || !shown.insert(line.data()).second) continue;
    const Comparison &first = line.front(), *timed = first_timed(line);
    auto& cells = table.rows.emplace_back(std::vector<report::Cell>{
        first.op_name, label_of(first), report::cell_of(spec::describe(first.settings)), name_of(first.pass),
        timed != nullptr ? name_of(*timed->clock) : report::Cell(), baseline_cell(line)});
    for (const std::string& name : names) {
      const auto own = std::ranges::find(line, name, &Comparison::variant);
      cells.emplace_back(own == line.end() ? "" : variant_cell(*own, line, found.checks));
    }
    cells.push_back(warnings_cell(line));
  }
  for (Standing& standing : standings_of(found)) {
    auto& cells =
        table.rows.emplace_back(std::vector<report::Cell>{{}, standing.name, {}, name_of(standing.pass), {}});
    for (const std::string& figure : standing.figures) cells.emplace_back(' ' + figure);
    cells.emplace_back();
  }
  report::hide_empty_columns(table);
  report::hide_column_if_all(table, "op_name", found.rows.front().op_name);
  report::hide_column_if_all(table, "pass", "forward");
  report::hide_column_if_all(table, "metric", "host");
  return table;
}

std::vector<std::string> variant_legend(const ComparisonReport& found) {
  const Comparison& first = found.rows.front();
  const auto has_that_operator = [&](const Comparison& row) { return row.op_name == first.op_name; };
  std::vector<std::string> lines;
  if (std::ranges::all_of(found.rows, has_that_operator)) {
    lines.push_back(fmt::format("The baseline is {}{}.", first.op_name,
                                CaseLabels(found.rows).uses_axes(first) && !first.arguments.empty()
                                    ? ", and its first case " + first.arguments
                                    : ""));
  }
  lines.push_back(fmt::format(
      "Speedups over the baseline. ★ shown to be fastest, = the same within {:g}%, ? inconclusive.",
      100 * found.threshold));
  if (!found.checks) lines.emplace_back("No output was checked.");
  return lines;
}

}  // namespace opbench::compare
