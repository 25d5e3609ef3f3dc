#include "trend/output.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <ostream>
#include <set>

#include "report/cases/case_page.h"
#include "report/page/page.h"
#include "report/tables/cell_text.h"
#include "report/tables/fields.h"
#include "text/plural.h"
#include "text/strings.h"
#include "trend/changes.h"
#include "trend/history.h"

namespace opbench::trend {
namespace {

using report::Cell;
using report::Role;
using report::Unit;

const report::Fields<Track> track_fields{
    {"op_name", "op", [](auto& t) { return t.subject.op_name; }},
    {"id", "id", [](auto& t) { return t.subject.id; }},
    {"variant", "variant",
     [](auto& t) { return t.subject.variant ? Cell(t.subject.variant->name) : Cell(); }},
    {"key", "", [](auto& t) { return t.subject.key; }},
    {"arguments", "arguments", [](auto& t) { return spec::describe(t.subject.config); }},
    {"settings", "settings", [](auto& t) { return report::cell_of(spec::describe(t.subject.settings)); }},
    {"pass", "pass", &Track::pass},
    {"metric", "clock", &Track::clock}};

std::string tags_of(const Run& run) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : run.header->options.tags)
    pairs.push_back(fmt::format("{}={}", name, value));
  return text::join(pairs, " ");
}

/// A step of one case, or of all.
struct Change {
  Step step;
  const Run &before, &after;
  std::optional<double> before_ms, after_ms;
  bool shared = false, latest = false;
};

const report::Fields<Change> change_fields{
    {"scope", "", [](auto& c) { return std::string(c.shared ? "shared" : "own"); }},
    {"file", "first run", Role::verdict, [](auto& c) { return c.after.file; }},
    {"start_time", "", [](auto& c) { return c.after.header->start_time; }},
    {"tags", "tags", Role::remark, [](auto& c) { return report::cell_of(tags_of(c.after)); }},
    {"previous_file", "", [](auto& c) { return c.before.file; }},
    {"previous_tags", "previous tags", Role::remark,
     [](auto& c) { return report::cell_of(tags_of(c.before)); }},
    {"before_ms", "before", Unit::milliseconds, Role::extra, &Change::before_ms},
    {"after_ms", "after", Unit::milliseconds, Role::extra, &Change::after_ms},
    {"ratio", "ratio", Unit::ratio, [](auto& c) { return std::exp(c.step.size); }},
    {"low", "low", Unit::ratio, [](auto& c) { return std::exp(c.step.size - c.step.arm); }},
    {"high", "high", Unit::ratio, [](auto& c) { return std::exp(c.step.size + c.step.arm); }},
    {"verdict", "verdict", Role::verdict,
     [](auto& c) { return std::string(c.step.size > 0 ? "slower" : "faster"); }},
    {"latest", "", &Change::latest},
    {"note", "note", Role::remark, [](auto& c) {
       return report::cell_of(
           text::join(results::differences(*c.before.header, *c.after.header, " -> "), "; "));
     }}};

void hide_dull_columns(report::Table& table) {
  report::hide_empty_columns(table);
  report::hide_column_if_all(table, "pass", "forward");
  report::hide_column_if_all(table, "metric", "host");
}

/// A history with its changes, and the tracks that the filters chose.
class Trend {
 public:
  explicit Trend(const TrendOptions& options)
      : history_(read_history(options.files, options.metric)),
        changes_(find_changes(history_.series, options.threshold)),
        tracks_{.columns = columns_of(track_fields)} {
    std::set<std::string> axes;
    for (const Track& track : history_.tracks) {
      tracks_.rows.push_back(cells_of(track_fields, track));
      auto& named = tracks_.sparse.emplace_back();
      for (const auto& axis : track.subject.axes.items())
        named["axis." + axis.key()] = report::json_cell(axis.value());
      const Json settings = track.subject.settings;
      for (const auto& setting : settings.items())
        named["settings." + setting.key()] = report::json_cell(setting.value());
      for (const auto& [field, cell] : named)
        if (axes.insert(field).second) tracks_.columns.push_back({field, ""});
    }
    // Every case has had its say in what is shared by now.
    chosen_ = report::matching_rows(tracks_, options.query.filters);
    if (chosen_.empty())
      throw InputError(history_.tracks.empty() ? "the files hold no time" : "no case passes --filter");
  }

  std::size_t ending_slower() const {
    return std::ranges::count_if(chosen_,
                                 [&](std::size_t track) { return changes_.cases[track].ends_slower; });
  }

  /// In the order of the runs, with a shared shift before the cases' own.
  report::Table table() const {
    report::Table table{.columns = columns_of(track_fields)};
    std::ranges::move(columns_of(change_fields), std::back_inserter(table.columns));
    table.columns.insert(table.columns.end(), tracks_.columns.begin() + std::ssize(track_fields),
                         tracks_.columns.end());
    using Named = std::map<std::string, Cell>;
    std::multimap<std::size_t, std::pair<std::vector<Cell>, Named>> by_run;
    const auto add = [&](std::vector<Cell> cells, const Named& named, const Change& change) {
      std::ranges::move(cells_of(change_fields, change), std::back_inserter(cells));
      by_run.emplace(change.step.run, std::pair(std::move(cells), named));
    };
    for (const Step& step : changes_.shared) {
      std::vector<Cell> no_case(track_fields.size());
      no_case.front() = "(all cases)";
      add(std::move(no_case), {},
          {step,
           history_.runs[step.run - 1],
           history_.runs[step.run],
           {},
           {},
           true,
           &step == &changes_.shared.back()});
    }
    for (const std::size_t track : chosen_)
      for (const Step& step : changes_.cases[track].own)
        add(tracks_.rows[track], tracks_.sparse[track], own_change(track, step));
    for (auto& [run, row] : by_run) {
      table.rows.push_back(std::move(row.first));
      table.sparse.push_back(std::move(row.second));
    }
    hide_dull_columns(table);
    return table;
  }

  std::string summary() const {
    return fmt::format("Over {}, the latest lasting change is a slowdown in {} of {}.",
                       text::counted(history_.runs.size(), "run"), ending_slower(),
                       text::counted(chosen_.size(), "history", "histories"));
  }
  const std::vector<std::string>& notes() const { return history_.notes; }

  void save_page(const std::string& path) const {
    Json drawn{
        {"runs", Json::array()}, {"shared", steps_for_page(changes_.shared)}, {"tracks", Json::array()}};
    std::vector<const results::Header*> headers;
    for (const Run& run : history_.runs) {
      headers.push_back(run.header.get());
      drawn["runs"].push_back(
          {{"file", run.file}, {"start", run.header->start_time}, {"tags", tags_of(run)}});
    }
    std::size_t own_steps = 0;
    for (const std::size_t track : chosen_) {
      drawn["tracks"].push_back(track_for_page(track));
      own_steps += changes_.cases[track].own.size();
    }
    report::Table shown = tracks_;
    report::keep_rows(shown, chosen_);
    hide_dull_columns(shown);
    report::save_page(
        path,
        {.title = fmt::format("{} to {}", history_.runs.front().file, history_.runs.back().file),
         .facts = report::facts_of(headers),
         .totals = {{"runs", std::to_string(history_.runs.size())},
                    {"histories", std::to_string(chosen_.size())},
                    {"shared shifts", std::to_string(changes_.shared.size())},
                    {"own steps", std::to_string(own_steps)},
                    {"slower", std::to_string(ending_slower())}},
         .notes = history_.notes,
         .history = std::move(drawn)},
        shown);
  }

 private:
  Change own_change(std::size_t track, const Step& step) const {
    const Series& series = history_.series[track];
    const Changes::OfCase& found = changes_.cases[track];
    const std::size_t first = std::ranges::find(series, step.run, &Point::run) - series.begin();
    return {step,
            history_.runs[series[first - 1].run],
            history_.runs[step.run],
            std::exp(found.levels[first - 1]),
            std::exp(found.levels[first]),
            false,
            &step == &found.own.back()};
  }

  static Json steps_for_page(const std::vector<Step>& steps) {
    Json list = Json::array();
    for (const Step& step : steps) list.push_back({{"run", step.run}, {"ratio", std::exp(step.size)}});
    return list;
  }

  /// Its points are "RUN MEDIAN LEVEL", as text with five digits, which keeps a long history's page small.
  Json track_for_page(std::size_t track) const {
    const Series& series = history_.series[track];
    const Changes::OfCase& found = changes_.cases[track];
    std::vector<std::string> points;
    points.reserve(series.size());
    for (std::size_t i = 0; i < series.size(); ++i)
      points.push_back(fmt::format("{} {:.5g} {:.5g}", series[i].run, std::exp(series[i].value),
                                   std::exp(found.levels[i])));
    return {{"points", text::join(points, ",")}, {"steps", steps_for_page(found.own)}};
  }

  History history_;
  Changes changes_;
  report::Table tracks_;
  std::vector<std::size_t> chosen_;
};

}  // namespace

bool show_changes(std::ostream& out, const TrendOptions& options) {
  const Trend trend(options);
  for (const std::string& note : trend.notes()) spdlog::warn("{}", note);
  report::Query query = options.query;
  query.filters.clear();
  const report::Table table = query.applied_to(trend.table());
  if (!options.html.empty()) trend.save_page(options.html);
  const bool for_people =
      options.format == report::Format::table || options.format == report::Format::markdown;
  if (table.rows.empty() && for_people) {
    out << "No lasting change.\n";
  } else {
    report::write(out, table, options.format);
  }
  report::write_footnotes(out, {trend.summary()}, options.format);
  if (!options.html.empty()) spdlog::info("wrote {}", options.html);
  return trend.ending_slower() > 0;
}

}  // namespace opbench::trend
