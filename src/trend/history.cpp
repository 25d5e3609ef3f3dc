#include "trend/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <map>
#include <numeric>
#include <tuple>

#include "results/cases.h"
#include "text/plural.h"

namespace opbench::trend {
namespace {

/// In seconds since 1970. PARAM's times name no zone, and are taken as UTC.
double start_of(const results::Header& header, const std::string& file) {
  std::tm time{};
  const char* rest = strptime(header.start_time.c_str(), "%FT%T", &time);
  if (rest == nullptr) {
    throw InputError(
        fmt::format("{}: its start_time {} is no time such as 2026-01-02T03:04:05+0100, so the run has no "
                    "place in the history",
                    file, to_line(header.start_time)));
  }
  char* zone = nullptr;
  const double fraction = *rest == '.' ? std::strtod(rest, &zone) : 0;
  strptime(zone != nullptr ? zone : rest, "%z", &time);
  const auto ahead_of_utc = time.tm_gmtoff;
  return static_cast<double>(timegm(&time) - ahead_of_utc) + fraction;
}

/// The runs in the order that the files were given.
class HistoryReader {
 public:
  void add(const std::string& file, protocol::Clock metric) {
    const std::vector<results::CaseRuns> cases = results::read_cases(file, metric);
    if (const auto [earlier, is_new] = seen_.try_emplace(std::filesystem::weakly_canonical(file), file);
        !is_new)
      throw InputError(
          fmt::format("{} and {} are one file, which would count as two runs", earlier->second, file));
    begin_run(file, cases);
    for (const results::CaseRuns& runs : cases) {
      const bool unsound =
          runs.mismatch() != nullptr || (runs.trouble() != nullptr && is_failure(runs.trouble()->status));
      left_out_.back() += unsound;
      if (unsound) continue;
      for (const auto pass : protocol::all_passes)
        if (const auto timing = runs.timing(pass, metric))
          add_point({runs.subject(), pass, timing->metric}, timing->summary().median);
    }
  }

  History in_order() && {
    std::vector<std::size_t> order(starts_.size()), place_of(starts_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t run) { return starts_[run]; });
    const std::vector<Run> given = std::move(history_.runs);
    history_.runs.clear();
    for (const std::size_t run : order) {
      place_of[run] = history_.runs.size();
      history_.runs.push_back(given[run]);
    }
    for (Series& series : history_.series) {
      for (Point& point : series) point.run = place_of[point.run];
      std::ranges::sort(series, {}, &Point::run);
    }
    if (const auto all = std::reduce(left_out_.begin(), left_out_.end()); all > 0) {
      history_.notes.push_back(
          fmt::format("Left out for a failure or a mismatch: {}, with {} in the latest run",
                      text::counted(all, "result"), left_out_[order.back()]));
    }
    return std::move(history_);
  }

 private:
  void begin_run(const std::string& file, const std::vector<results::CaseRuns>& cases) {
    std::map<std::shared_ptr<const results::Header>, double> starts;
    for (const results::CaseRuns& runs : cases)
      if (const auto& header = runs.repeats.front().header; !starts.contains(header))
        starts[header] = start_of(*header, file);
    const auto earliest =
        std::ranges::min_element(starts, {}, [](const auto& entry) { return entry.second; });
    history_.runs.push_back({file, earliest->first});
    starts_.push_back(earliest->second);
    left_out_.push_back(0);
  }

  void add_point(Track track, double milliseconds) {
    if (!(milliseconds > 0)) return;
    const auto [entry, is_new] =
        places_.try_emplace({track.subject.key, track.pass, track.clock}, history_.tracks.size());
    const std::size_t place = entry->second;
    if (is_new) {
      history_.tracks.emplace_back();
      history_.series.emplace_back();
      latest_.push_back(starts_.back());
    }
    if (starts_.back() >= latest_[place]) {
      history_.tracks[place] = std::move(track);
      latest_[place] = starts_.back();
    }
    history_.series[place].push_back({history_.runs.size() - 1, std::log(milliseconds)});
  }

  History history_;
  std::map<std::filesystem::path, std::string> seen_;
  std::vector<double> starts_;         ///< For each run.
  std::vector<std::size_t> left_out_;  ///< For each run.
  std::vector<double> latest_;         ///< For each track, the start of the run that describes it.
  std::map<std::tuple<std::string, protocol::Pass, protocol::Clock>, std::size_t> places_;
};

}  // namespace

History read_history(const std::vector<std::string>& files, protocol::Clock metric) {
  HistoryReader reader;
  for (const std::string& file : files) reader.add(file, metric);
  History history = std::move(reader).in_order();
  constexpr std::size_t enough = 2 * shortest_stretch;
  const auto young =
      std::ranges::count_if(history.series, [](const Series& series) { return series.size() < enough; });
  if (young > 0) {
    history.notes.push_back(
        fmt::format("{} of {} histories have fewer than the {} runs in which a step can show. Each "
                    "file is one run",
                    young, history.series.size(), enough));
  }
  return history;
}

}  // namespace opbench::trend
