#include "report/cases/case_table.h"

#include <algorithm>
#include <map>
#include <set>

#include "report/cases/alternatives.h"
#include "report/tables/cell_text.h"
#include "report/tables/fields.h"
#include "report/tables/query.h"
#include "report/tables/warnings.h"
#include "text/plural.h"
#include "text/strings.h"

namespace opbench::report {
namespace {

/// What the fields of every row are read from.
struct CaseRow {
  const results::CaseRuns& runs;
  const results::Row& first;  ///< Repeat 0, the only one with a check and ceilings.
  const results::Row& shown;  ///< The repeat whose status stands for all.
  std::vector<protocol::Warning> warnings;
  bool among_variants;

  /// What the fields of a row with samples are read from besides.
  struct Timed {
    protocol::Pass pass;
    const results::Timing& timing;
    stats::Summary summary;
    const protocol::PassMeasurement& measured;
    std::int64_t count;
    std::optional<results::Limit> limit;

    /// One sample has no spread.
    Cell spread(double value) const { return summary.count > 1 ? Cell(value) : Cell(); }
    Cell per_median(std::optional<double> amount, double ms_in_unit) const {
      return amount && *amount > 0 && summary.median > 0 ? Cell(*amount / (summary.median / ms_in_unit))
                                                         : Cell();
    }
  };
  const Timed* timed = nullptr;
};

/// The getter of a field that is empty without samples.
template <typename Getter>
auto if_timed(Getter getter) {
  return [getter](const CaseRow& row) { return row.timed ? as_cell(getter(*row.timed)) : Cell(); };
}

/// The same for a field of the roofline's limit.
template <typename Member>
auto of_limit(Member member) {
  return if_timed([member](auto& t) { return t.limit ? as_cell(*t.limit.*member) : Cell(); });
}

Cell peak_memory(const CaseRow::Timed& timed) {
  const auto& mebibytes = timed.measured.measure.memory;
  const double peak = mebibytes.empty() ? 0 : std::ranges::max(mebibytes) * 1024 * 1024;
  return peak > 0 ? Cell(peak) : Cell();
}

Cell check_verdict(const CaseRow& row) {
  if (row.first.check) return name_of(row.first.check->verdict);
  const auto attempt = row.first.follow_ups.find("check");
  const bool failed =
      attempt != row.first.follow_ups.end() && attempt->second.state == results::State::failed;
  return failed ? Cell("failed") : Cell();
}

Cell variant_name(const CaseRow& row) {
  const auto& variant = row.runs.subject().variant;
  return variant ? Cell(variant->name) : row.among_variants ? Cell(spec::baseline_name) : Cell();
}

/// The timing's error, or else that of a follow-up.
Cell first_error(const CaseRow& row) {
  if (!row.shown.error.empty()) return row.shown.error;
  for (const auto& [name, attempt] : row.first.follow_ups) {
    if (attempt.error) return name + ": " + *attempt.error;
  }
  return {};
}

constexpr Unit ms = Unit::milliseconds;
constexpr double ms_in_second = 1e3;

/// A new field is one entry here, and a line in docs/reports.md.
const Fields<CaseRow> case_fields{
    {"file", "file", [](auto& r) { return cell_of(r.runs.file); }},
    {"op_name", "op", [](auto& r) { return r.first.subject.op_name; }},
    {"id", "id", [](auto& r) { return r.runs.subject().id; }},
    {"variant", "variant", variant_name},
    {"baseline_op", "",
     [](auto& r) { return r.among_variants ? Cell(r.runs.subject().baseline_op()) : Cell(); }},
    {"key", "", [](auto& r) { return r.first.subject.key; }},
    {"arguments", "arguments", [](auto& r) { return spec::describe(r.runs.subject().config); }},
    {"settings", "settings", [](auto& r) { return cell_of(spec::describe(r.runs.subject().settings)); }},
    {"count", "count", [](auto& r) { return r.runs.subject().count; }},
    {"pass", "pass", if_timed([](auto& t) { return t.pass; })},
    {"metric", "clock", if_timed([](auto& t) { return t.timing.metric; })},
    {"median_ms", "median", ms, if_timed([](auto& t) { return t.summary.median; })},
    {"low_ms", "", ms, if_timed([](auto& t) { return t.spread(t.summary.low); })},
    {"high_ms", "", ms, if_timed([](auto& t) { return t.spread(t.summary.high); })},
    {"margin", "±", Unit::fraction, if_timed([](auto& t) { return t.spread(t.summary.margin()); })},
    {"speedup", "speedup", Unit::ratio, [](auto&) { return Cell(); }},  // add_speedups needs all the rows.
    {"mean_ms", "mean", ms, Role::detail, if_timed([](auto& t) { return t.summary.mean; })},
    {"stdev_ms", "", ms, if_timed([](auto& t) { return t.spread(t.summary.stdev); })},
    {"iqr_ms", "IQR", ms, Role::detail, if_timed([](auto& t) { return t.spread(t.summary.iqr); })},
    {"min_ms", "min", ms, Role::detail, if_timed([](auto& t) { return t.summary.min; })},
    {"p95_ms", "p95", ms, Role::detail, if_timed([](auto& t) { return t.summary.p95; })},
    {"max_ms", "", ms, if_timed([](auto& t) { return t.summary.max; })},
    {"samples", "", if_timed([](auto& t) { return t.summary.count; })},
    {"repeats", "", if_timed([](auto& t) { return t.timing.runs.size(); })},
    {"total_ms", "total", ms,
     if_timed([](auto& t) { return t.summary.median * static_cast<double>(t.count); })},
    {"first_call_ms", "first call", ms, Role::extra,
     [](auto& r) { return r.shown.measurement.first_call_ms; }},
    {"peak_memory", "memory", Unit::bytes, Role::extra, if_timed(peak_memory)},
    {"flops", "", if_timed([](auto& t) { return t.measured.flops; })},
    {"bytes", "", Unit::bytes, if_timed([](auto& t) { return t.measured.bytes; })},
    {"flops_per_second", "FLOP/s", Unit::flops_per_second, Role::extra,
     if_timed([](auto& t) { return t.per_median(t.measured.flops, ms_in_second); })},
    {"bytes_per_second", "bytes/s", Unit::bytes_per_second, Role::extra,
     if_timed([](auto& t) { return t.per_median(t.measured.bytes, ms_in_second); })},
    {"roofline", "of limit", Unit::fraction,
     if_timed([](auto& t) { return t.limit ? t.per_median(t.limit->limit_ms, 1) : Cell(); })},
    {"bound", "bound", of_limit(&results::Limit::bound)},
    {"peak_flops_per_second", "", Unit::flops_per_second, of_limit(&results::Limit::flops_per_second)},
    {"peak_bytes_per_second", "", Unit::bytes_per_second, of_limit(&results::Limit::bytes_per_second)},
    {"check", "check", Role::verdict, check_verdict},
    {"relative_error", "rel. error", Unit::relative_error, Role::extra,
     [](auto& r) { return r.first.check ? r.first.check->relative_error : std::nullopt; }},
    {"mismatch", "",
     [](auto& r) { return r.runs.mismatch() ? Cell(explanation(*r.runs.mismatch())) : Cell(); }},
    {"status", "status", Role::verdict, [](auto& r) { return r.shown.status; }},
    {"error", "", Role::remark, first_error},
    {"warning", "warning", Role::remark, [](auto& r) { return headings_of(r.warnings); }},
    {"warnings", "", [](auto& r) { return texts_of(r.warnings); }},
    {"implementation", "", [](auto& r) { return cell_of(r.shown.measurement.implementation); }},
    {"attention_backend", "attention", [](auto& r) { return r.shown.measurement.attention_backend; }},
    {"host", "", [](auto& r) { return cell_of(r.shown.host); }},
    {"device", "", [](auto& r) { return cell_of(r.shown.device); }}};

/// The settings that are worth a field: those that some case gives, and those in which the runs differ.
std::vector<std::string> settings_to_show(const std::vector<results::CaseRuns>& cases) {
  std::vector<std::string> names;
  if (cases.empty()) return names;
  const spec::CaseSettings first = results::settings_in_effect(cases[0].repeats[0]);
  spec::for_each_setting([&](const char* name, auto member) {
    const auto tells = [&](const results::CaseRuns& runs) {
      return runs.subject().settings.*member ||
             results::settings_in_effect(runs.repeats[0]).*member != first.*member;
    };
    if (std::ranges::any_of(cases, tells)) names.emplace_back(name);
  });
  return names;
}

/// The fields whose names come from the files: axes, settings and tags.
std::vector<std::pair<std::string, Cell>> named_fields(const results::Row& row,
                                                       const std::vector<std::string>& settings) {
  std::vector<std::pair<std::string, Cell>> fields;
  for (const auto& axis : row.subject.axes.items())
    fields.emplace_back("axis." + axis.key(), json_cell(axis.value()));
  const Json in_effect = settings.empty() ? Json() : Json(results::settings_in_effect(row));
  for (const std::string& name : settings)
    fields.emplace_back("settings." + name, json_cell(in_effect.value(name, Json())));
  for (const auto& [name, value] : row.header->options.tags) fields.emplace_back("tag." + name, value);
  return fields;
}

}  // namespace

CaseTable case_table(const std::vector<results::CaseRuns>& cases, protocol::Clock metric) {
  CaseTable result{
      .table = {.columns = columns_of(case_fields)}, .metric = metric, .model_axes = model_axes(cases)};
  Table& table = result.table;
  const std::vector<std::string> settings = settings_to_show(cases);
  const bool among_variants =
      std::ranges::any_of(cases, [](const auto& runs) { return runs.subject().variant.has_value(); });
  std::set<std::string> known_fields;
  for (const results::CaseRuns& runs : cases) {
    std::map<std::string, Cell> named;
    for (auto& [field, cell] : named_fields(runs.repeats.front(), settings)) {
      if (known_fields.insert(field).second) table.columns.push_back({field, ""});
      named[field] = std::move(cell);
    }
    const results::Row& first = *std::ranges::min_element(runs.repeats, {}, &results::Row::repeat);
    CaseRow row{runs, first, runs.trouble() != nullptr ? *runs.trouble() : runs.repeats.front(),
                runs.warnings(), among_variants};
    const auto add_row = [&](const CaseRow::Timed* timed) {
      row.timed = timed;
      result.entries.push_back({&runs, timed ? std::optional(timed->pass) : std::nullopt});
      table.rows.push_back(cells_of(case_fields, row));
      table.sparse.push_back(named);
    };
    const std::size_t before = table.rows.size();
    for (const protocol::Pass pass : protocol::all_passes) {
      const auto timing = runs.timing(pass, metric);
      if (!timing) continue;
      CaseRow::Timed timed{pass, *timing, timing->summary(), timing->rows[0]->measurement.of(pass),
                           runs.subject().count.value_or(1)};
      if (first.roofline.contains(name_of(pass))) timed.limit = first.roofline.at(name_of(pass));
      add_row(&timed);
    }
    if (table.rows.size() == before) add_row(nullptr);
  }
  return result;
}

void CaseTable::keep(const std::vector<std::size_t>& rows) {
  keep_rows(table, rows);
  entries = picked(std::move(entries), rows);
  hide_empty_columns(table);
  hide_column_if_all(table, "metric", "host");
  hide_column_if_all(table, "pass", "forward");
  hide_column_if_all(table, "status", "ok");
  const auto hide_if_all = [&](const char* field, auto is_dull) {
    if (std::ranges::all_of(entries, is_dull)) hide_column(table, field);
  };
  hide_if_all("file", [&](const CasePass& entry) { return entry.runs->file == entries[0].runs->file; });
  hide_if_all("total_ms", [](const CasePass& entry) { return !entry.runs->subject().count; });
}

std::vector<std::string> warning_lines(const CaseTable& cases, const std::vector<std::size_t>& shown) {
  WarningNotes notes;
  for (const std::size_t row : shown) {
    const results::CaseRuns* runs = cases.entries[row].runs;
    notes.add(runs, results::full_id(runs->subject()), runs->warnings());
  }
  std::vector<std::string> lines = notes.lines();
  std::set<const results::CaseRuns*> mismatches;
  constexpr std::size_t most_explained = 10;
  for (const auto& [runs, pass] : cases.entries) {
    if (runs->mismatch() && mismatches.insert(runs).second && mismatches.size() <= most_explained)
      lines.push_back(
          text::concat(results::full_id(runs->subject()), ": mismatch: ", explanation(*runs->mismatch())));
  }
  if (mismatches.size() > most_explained)
    lines.push_back(
        text::counted(mismatches.size() - most_explained, "more case mismatches", "more cases mismatch") +
        ". The field \"mismatch\" says how");
  return lines;
}

}  // namespace opbench::report
