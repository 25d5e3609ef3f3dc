#include "report/cases/speedups.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/tables/cell_text.h"
#include "report/tables/query.h"
#include "text/strings.h"

// What "otherwise the same case" means depends on the field, since other fields may move with it: an axis can
// give a setting, and one axis can be computed from another. So rows are paired in two steps. First they are
// put into families by what must always agree, such as the pass and the arguments. Then, within a family,
// partners must agree in each axis and setting too, unless its value follows from the fields that remain.
namespace opbench::report {
namespace {

using RowNumbers = std::vector<std::size_t>;

class Partners {
 public:
  Partners(const CaseTable& cases, std::size_t field, const RowNumbers& baselines)
      : cases_(cases),
        table_(cases.table),
        field_(field),
        name_(table_.columns[field].field),
        baselines_(baselines.begin(), baselines.end()) {}

  /// From each row that has a partner to that.
  std::map<std::size_t, std::size_t> find() && {
    std::map<std::string, RowNumbers> families;
    for (std::size_t row = 0; row < table_.rows.size(); ++row)
      if (cases_.entries[row].pass) families[family_of(row)].push_back(row);
    for (const auto& [name, family] : families)
      for (const auto& [values, alike] : split(family, columns_to_agree_in(family))) pair_up(alike);
    return std::move(found_);
  }

 private:
  bool by_axis() const { return name_.starts_with("axis."); }

  std::string family_of(std::size_t row) const {
    const results::CaseRuns& runs = *cases_.entries[row].runs;
    const spec::Case& subject = runs.subject();
    // Times by different clocks, or with the caches in different states, do not compare.
    std::vector<std::string> parts{name_of(*cases_.entries[row].pass), exact_text(table_.cell(row, metric_)),
                                   results::kind_of_sample(*runs.repeats.front().header)};
    if (name_ == "variant") {
      parts.push_back(subject.variant ? subject.variant->baseline_key : subject.key);
      return text::join(parts, "\n");
    }
    if (name_ != "op_name" && name_ != "implementation") {
      if (name_ != "baseline_op") parts.push_back(subject.baseline_op());
      if (subject.op_name != subject.baseline_op()) parts.push_back(subject.op_name);
    }
    // Along an axis the arguments differ, and the position in the config's lists stays.
    if (by_axis()) {
      parts.push_back(subject.id.substr(subject.id.find('|') + 1));
    } else if (name_ != "id" && name_ != "key" && name_ != "arguments") {
      parts.push_back(std::to_string(spec::content_hash("", subject.config)));
    }
    return text::join(parts, "\n");
  }

  std::map<std::vector<Cell>, RowNumbers> split(const RowNumbers& rows,
                                                const std::vector<std::size_t>& by) const {
    std::map<std::vector<Cell>, RowNumbers> parts;
    for (const std::size_t row : rows) {
      std::vector<Cell> values;
      values.reserve(by.size());
      for (const std::size_t column : by) values.push_back(table_.cell(row, column));
      parts[std::move(values)].push_back(row);
    }
    return parts;
  }

  std::vector<std::size_t> columns_to_agree_in(const RowNumbers& family) const {
    std::vector<std::size_t> kept;
    if (name_ == "variant") return kept;
    for (const std::size_t column : axes_and_settings_)
      if (column != field_ && !std::ranges::all_of(family, [&](std::size_t row) {
            return table_.cell(row, column) == table_.cell(family.front(), column);
          }))
        kept.push_back(column);
    // One setting never follows from another. Later axes are computed from earlier ones, so they go first.
    for (std::size_t i = name_.starts_with("settings.") ? 0 : kept.size(); i-- > 0;) {
      std::vector<std::size_t> with_field = kept;
      with_field.push_back(field_);
      const std::size_t distinct = split(family, with_field).size();
      with_field.erase(with_field.begin() + static_cast<std::ptrdiff_t>(i));
      if (split(family, with_field).size() == distinct)
        kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(i));
    }
    return kept;
  }

  /// Where several baselines are alike, one of the row's own file is taken. If that leaves several, the case
  /// was listed several times, and the n-th goes with the n-th.
  void pair_up(const RowNumbers& alike) {
    RowNumbers everywhere;
    std::map<std::string, RowNumbers> by_file;
    for (const std::size_t row : alike) {
      if (!baselines_.contains(row)) continue;
      everywhere.push_back(row);
      by_file[cases_.entries[row].runs->file].push_back(row);
    }
    for (const auto& [values, rows] : split(alike, {field_, file_})) {
      const auto own = by_file.find(cases_.entries[rows.front()].runs->file);
      const RowNumbers& candidates = own != by_file.end() ? own->second : everywhere;
      if (candidates.size() != 1 && candidates.size() != rows.size()) continue;
      for (std::size_t i = 0; i < rows.size(); ++i) found_[rows[i]] = candidates[i % candidates.size()];
    }
  }

  std::vector<std::size_t> find_axes_and_settings() const {
    std::vector<std::size_t> columns;
    for (const char* prefix : {"axis.", "settings."}) {
      if (prefix == std::string_view("axis.") && !by_axis()) continue;  // The arguments agree already.
      for (std::size_t c = 0; c < table_.columns.size(); ++c)
        if (table_.columns[c].field.starts_with(prefix)) columns.push_back(c);
    }
    return columns;
  }

  const CaseTable& cases_;
  const Table& table_;
  std::size_t field_;
  std::string name_;
  std::set<std::size_t> baselines_;
  std::size_t metric_ = column_index(table_, "metric"), file_ = column_index(table_, "file");
  std::vector<std::size_t> axes_and_settings_ = find_axes_and_settings();
  std::map<std::size_t, std::size_t> found_;
};

std::string values_in(const Table& table, std::size_t column) {
  constexpr std::size_t most_shown = 12;
  std::vector<std::string> values;
  for (std::size_t row = 0; row < table.rows.size() && values.size() < most_shown; ++row) {
    const std::string value = exact_text(table.cell(row, column));
    if (!value.empty() && std::ranges::count(values, value) == 0) values.push_back(value);
  }
  return values.empty() ? "No row has that field" : "The rows have: " + text::join(values, ", ");
}

}  // namespace

void add_speedups(CaseTable& cases, const std::string& baseline) {
  Table& table = cases.table;
  const std::size_t sign = baseline.find_first_of("=!~<>");
  if (sign == std::string::npos || baseline[sign] != '=')
    throw InputError(fmt::format(
        "--baseline \"{}\" must be FIELD=VALUE, such as variant=baseline or threads=1", baseline));
  const std::size_t field = column_index(table, text::trim(baseline.substr(0, sign)));
  const RowNumbers baselines = matching_rows(table, {baseline});
  if (baselines.empty())
    throw InputError(fmt::format("--baseline {} matches no row. {}", baseline, values_in(table, field)));

  const std::size_t median = column_index(table, "median_ms"), speedup = column_index(table, "speedup");
  const auto partners = Partners(cases, field, baselines).find();
  for (const auto& [row, partner] : partners) {
    const double own = number_in(table.rows[row][median]).value_or(0),
                 theirs = number_in(table.rows[partner][median]).value_or(0);
    const bool sound = !cases.entries[row].runs->mismatch() && !cases.entries[partner].runs->mismatch();
    if (sound && own > 0 && theirs > 0) table.rows[row][speedup] = theirs / own;
  }
  const auto timed =
      std::ranges::count_if(cases.entries, [](const CasePass& entry) { return entry.pass.has_value(); });
  if (const auto alone = timed - std::ssize(partners); alone > 0) {
    spdlog::warn(
        "{} of {} rows have no speedup, since no one row with {} is the same case, timed in the same way",
        alone, timed, baseline);
  }
}

}  // namespace opbench::report
