#include "report/case_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "report/cell_text.h"
#include "report/query.h"

namespace opbench::report {
namespace {

using Cells = std::vector<Cell>;

void append(Cells& row, std::initializer_list<Cell> cells) { row.insert(row.end(), cells); }

Cell json_cell(const Json& value) {
  if (value.is_null()) return {};
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  return value.is_string() ? value.get<std::string>() : to_line(value);
}

/// Checks and ceilings are recorded with repeat 0 only.
const results::Row& followed_up(const results::CaseRuns& runs) {
  return *std::ranges::min_element(runs.repeats, {}, &results::Row::repeat);
}

Cell quotient(std::optional<double> amount, double divisor) {
  return amount && *amount > 0 && divisor > 0 ? Cell(*amount / divisor) : Cell();
}

const std::vector<Column> identity_columns{{"file", "file"}, {"op_name", "op"},          {"id", "id"},
                                           {"key", ""},      {"arguments", "arguments"}, {"count", "count"}};

void add_identity(Cells& row, const results::CaseRuns& runs) {
  const spec::Case& subject = runs.subject();
  append(row, {cell_of(runs.file), subject.op_name, subject.id, subject.key, spec::describe(subject.config),
               cell_of(subject.count)});
}

const std::vector<Column> timing_columns{{"pass", "pass"},
                                         {"metric", ""},
                                         {"median_ms", "median", Unit::milliseconds},
                                         {"low_ms", "", Unit::milliseconds},
                                         {"high_ms", "", Unit::milliseconds},
                                         {"margin", "±", Unit::fraction},
                                         {"mean_ms", "mean", Unit::milliseconds},
                                         {"stdev_ms", "", Unit::milliseconds},
                                         {"iqr_ms", "IQR", Unit::milliseconds},
                                         {"min_ms", "min", Unit::milliseconds},
                                         {"p95_ms", "p95", Unit::milliseconds},
                                         {"max_ms", "", Unit::milliseconds},
                                         {"samples", ""},
                                         {"repeats", ""},
                                         {"total_ms", "total", Unit::milliseconds},
                                         {"peak_memory", "memory", Unit::bytes},
                                         {"flops", ""},
                                         {"bytes", "", Unit::bytes},
                                         {"flops_per_second", "FLOP/s", Unit::flops_per_second},
                                         {"bytes_per_second", "bytes/s", Unit::bytes_per_second},
                                         {"roofline", "of limit", Unit::fraction},
                                         {"bound", "bound"},
                                         {"peak_flops_per_second", "", Unit::flops_per_second},
                                         {"peak_bytes_per_second", "", Unit::bytes_per_second}};

void add_timing(Cells& row, const results::CaseRuns& runs, protocol::Pass pass,
                const results::Timing& timing) {
  const stats::Summary summary = timing.summary();
  const auto spread = [&](double value) { return summary.count > 1 ? Cell(value) : Cell(); };
  append(row,
         {name_of(pass), name_of(timing.metric), summary.median, spread(summary.low), spread(summary.high),
          spread(summary.margin()), summary.mean, spread(summary.stdev), spread(summary.iqr), summary.min,
          summary.p95, summary.max, static_cast<std::int64_t>(summary.count), std::ssize(timing.runs),
          summary.median * static_cast<double>(runs.subject().count.value_or(1))});

  const protocol::PassMeasurement& measured = timing.rows[0]->measurement.of(pass);
  const auto& mebibytes = measured.measure.memory;
  const double peak = mebibytes.empty() ? 0 : std::ranges::max(mebibytes) * 1024 * 1024;
  const double seconds = summary.median / 1e3;
  append(row, {peak > 0 ? Cell(peak) : Cell(), cell_of(measured.flops), cell_of(measured.bytes),
               quotient(measured.flops, seconds), quotient(measured.bytes, seconds)});
  const auto& limits = followed_up(runs).roofline;
  if (const auto found = limits.find(name_of(pass)); found == limits.end()) {
    append(row, {Cell(), Cell(), Cell(), Cell()});
  } else {
    const results::Limit& limit = found->second;
    append(row, {quotient(limit.limit_ms, summary.median), name_of(limit.bound),
                 cell_of(limit.flops_per_second), limit.bytes_per_second});
  }
}

const std::vector<Column> outcome_columns{{"check", "check"},     {"relative_error", "rel. error"},
                                          {"status", "status"},   {"error", ""},
                                          {"warning", "warning"}, {"warnings", ""},
                                          {"implementation", ""}, {"host", ""},
                                          {"device", ""}};

void add_outcome(Cells& row, const results::CaseRuns& runs) {
  const results::Row* trouble = runs.trouble();
  const results::Row& shown = trouble != nullptr ? *trouble : runs.repeats.front();
  const auto& check = followed_up(runs).check;
  std::string topics, texts;
  for (const auto& warning : runs.warnings()) {
    topics.append(topics.empty() ? "" : ", ").append(warning.heading());
    texts.append(texts.empty() ? "" : "\n").append(warning.text());
  }
  append(row,
         {check ? Cell(name_of(check->verdict)) : Cell(), check ? cell_of(check->relative_error) : Cell(),
          name_of(shown.status), cell_of(shown.error), cell_of(topics), cell_of(texts),
          cell_of(shown.measurement.implementation), cell_of(shown.host), cell_of(shown.device)});
}

std::vector<std::string> axis_names(const std::vector<results::CaseRuns>& cases) {
  std::vector<std::string> names;
  for (const results::CaseRuns& runs : cases) {
    for (const auto& axis : runs.subject().axes.items()) {
      if (std::ranges::find(names, axis.key()) == names.end()) names.push_back(axis.key());
    }
  }
  return names;
}

}  // namespace

CaseTable case_table(const std::vector<results::CaseRuns>& cases, protocol::Clock metric) {
  CaseTable result{.metric = metric};
  std::vector<Column>& columns = result.table.columns;
  for (const auto* part : {&identity_columns, &timing_columns, &outcome_columns}) {
    columns.insert(columns.end(), part->begin(), part->end());
  }
  const std::vector<std::string> axes = axis_names(cases);
  for (const std::string& axis : axes) columns.push_back({"axis." + axis, ""});

  for (const results::CaseRuns& runs : cases) {
    const auto add_row = [&](std::optional<protocol::Pass> pass,
                             const std::optional<results::Timing>& timing) {
      result.entries.push_back({&runs, pass});
      Cells& row = result.table.rows.emplace_back();
      row.reserve(columns.size());
      add_identity(row, runs);
      if (timing) add_timing(row, runs, *pass, *timing);
      row.resize(identity_columns.size() + timing_columns.size());
      add_outcome(row, runs);
      for (const std::string& axis : axes) row.push_back(json_cell(runs.subject().axes.value(axis, Json())));
    };
    const std::size_t before = result.entries.size();
    for (const protocol::Pass pass : {protocol::Pass::forward, protocol::Pass::backward}) {
      if (const auto timing = runs.timing(pass, metric)) add_row(pass, timing);
    }
    if (result.entries.size() == before) add_row({}, {});
  }
  return result;
}

void CaseTable::keep(const std::vector<std::size_t>& rows) {
  table.rows = picked(std::move(table.rows), rows);
  entries = picked(std::move(entries), rows);
  hide_empty_columns(table);
  const auto hide_if_all = [&](const char* field, auto is_dull) {
    if (std::ranges::all_of(entries, is_dull)) hide_column(table, field);
  };
  hide_if_all("file", [&](const Entry& entry) { return entry.runs->file == entries[0].runs->file; });
  hide_if_all("pass", [](const Entry& entry) { return entry.pass != protocol::Pass::backward; });
  hide_if_all("status", [](const Entry& entry) { return entry.runs->trouble() == nullptr; });
  hide_if_all("total_ms", [](const Entry& entry) { return !entry.runs->subject().count; });
}

std::vector<std::string> warning_lines(const CaseTable& cases) {
  struct Topic {
    std::string example;
    std::set<const results::CaseRuns*> cases;
  };
  std::map<std::string, Topic> topics;
  for (const Entry& entry : cases.entries) {
    for (const auto& warning : entry.runs->warnings()) {
      Topic& topic = topics[warning.heading()];
      const spec::Case& subject = entry.runs->subject();
      if (topic.cases.empty())
        topic.example = fmt::format("{}|{}: {}", subject.op_name, subject.id, warning.text());
      topic.cases.insert(entry.runs);
    }
  }
  std::vector<std::string> lines;
  for (const auto& [name, topic] : topics) {
    const std::size_t others = topic.cases.size() - 1;
    lines.push_back(topic.example + (others > 0 ? fmt::format(" (and {} more)", others) : ""));
  }
  return lines;
}

}  // namespace opbench::report
