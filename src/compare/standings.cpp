#include "compare/standings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "stats/summary.h"

namespace opbench::compare {
namespace {

/// Each variant met the baseline at its own moments. With one time for the baseline, a line's times stand in
/// the same order as its speedups.
void share_baseline_time(std::span<Comparison> line, protocol::Clock clock) {
  std::vector<double> times;
  for (const Comparison& row : line) {
    if (row.ratio && row.clock == clock) times.push_back(*row.a_ms);
  }
  if (times.empty()) return;
  const double typical = stats::median(times);
  for (Comparison& row : line) {
    if (!row.a_ms || row.clock != clock) continue;
    row.b_ms = *row.b_ms / *row.a_ms * typical;
    row.a_ms = typical;
  }
}

/// Both were set against the baseline, so the ends of their intervals bound their ratio to each other.
bool beats(const Comparison& one, const Comparison& other, double threshold) {
  const stats::Ratio &own = *one.ratio, &theirs = *other.ratio;
  const stats::Ratio between{own.value / theirs.value, own.low / theirs.high, own.high / theirs.low};
  return one.clock == other.clock && stats::judge(between, threshold) == stats::Verdict::faster;
}

std::string winner_of(std::span<const Comparison> line, double threshold, bool checked) {
  std::vector<const Comparison*> rivals;
  for (const Comparison& row : line) {
    if (row.status == Pairing::failed_b || !row.verdict) continue;
    if (!row.ratio || (checked && !row.agreement)) return {};
    rivals.push_back(&row);
  }
  if (rivals.empty()) return {};
  const Comparison* best =
      std::ranges::min(rivals, {}, [](const Comparison* row) { return row->ratio->value; });
  if (std::ranges::all_of(rivals,
                          [](const Comparison* row) { return row->verdict == stats::Verdict::slower; }))
    return spec::baseline_name;
  const auto is_beaten = [&](const Comparison* row) { return row == best || beats(*best, *row, threshold); };
  return best->verdict == stats::Verdict::faster && std::ranges::all_of(rivals, is_beaten) ? best->variant
                                                                                           : "";
}

using Rows = std::vector<const Comparison*>;

std::string share_text(std::ptrdiff_t part, std::size_t whole) {
  return fmt::format("{:.0f}% ({} of {})", 100 * static_cast<double>(part) / static_cast<double>(whole), part,
                     whole);
}

std::string mean_text(const Rows& rows, protocol::Clock clock) {
  double logs = 0;
  std::size_t count = 0;
  for (const Comparison* row : rows) {
    if (!row->ratio || row->clock != clock) continue;
    logs -= std::log(row->ratio->value);
    ++count;
  }
  if (count == 0) return {};
  // A variant that fails its hard cases must not look the better for it.
  return times_text(std::exp(logs / static_cast<double>(count))) +
         (count < rows.size() ? fmt::format(" (on {} of {})", count, rows.size()) : "");
}

/// KernelBench's score, except that a speedup counts only where its whole interval is over `p`.
std::string fast_p_text(const Rows& rows, double p) {
  const auto counts = [&](const Comparison* row) {
    return row->ratio && row->agreement && row->agreement->verdict == "passed" &&
           (p == 0 || row->speedup()->low > p);
  };
  return share_text(std::ranges::count_if(rows, counts), rows.size());
}

}  // namespace

void rank(std::span<Comparison> line, double threshold, bool checked) {
  for (const protocol::Clock clock : protocol::all_clocks) share_baseline_time(line, clock);
  const std::string winner = winner_of(line, threshold, checked);
  for (Comparison& row : line) {
    row.winner = winner;
    row.flops = line.front().flops;
    row.bytes = line.front().bytes;
  }
}

std::vector<std::span<const Comparison>> lines_of(const std::vector<Comparison>& rows) {
  std::vector<std::span<const Comparison>> lines;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto end = std::find_if(first, rows.end(), [&](const Comparison& row) {
      return row.key != first->key || row.pass != first->pass;
    });
    lines.emplace_back(first, end);
    first = end;
  }
  return lines;
}

std::vector<std::string> variant_names(const std::vector<Comparison>& rows) {
  std::vector<std::string> names;
  for (const Comparison& row : rows) {
    if (std::ranges::count(names, row.variant) == 0) names.push_back(row.variant);
  }
  return names;
}

std::vector<Standing> standings_of(const ComparisonReport& found) {
  const std::vector<std::string> names = variant_names(found.rows);
  std::set<protocol::Clock> clocks;
  for (const Comparison& row : found.rows) {
    if (row.ratio) clocks.insert(*row.clock);
  }
  std::vector<Standing> standings;
  const auto add = [&](const std::string& name, protocol::Pass pass, const std::string& of_baseline,
                       const std::function<std::string(const Rows&)>& figure_of) {
    Standing standing{name, pass, {of_baseline}};
    for (const std::string& variant : names) {
      Rows rows;
      for (const Comparison& row : found.rows) {
        if (row.variant == variant && row.pass == pass) rows.push_back(&row);
      }
      standing.figures.push_back(rows.empty() ? "" : figure_of(rows));
    }
    if (!std::ranges::all_of(standing.figures, &std::string::empty)) standings.push_back(std::move(standing));
  };
  for (const protocol::Pass pass : protocol::all_passes) {
    Rows firsts;
    for (const auto line : lines_of(found.rows)) {
      if (line.front().pass == pass) firsts.push_back(&line.front());
    }
    if (firsts.empty()) continue;
    for (const protocol::Clock clock : clocks) {
      add("geometric mean" + (clocks.size() > 1 ? " in " + name_of(clock) + " time" : ""), pass, "",
          [&](const Rows& rows) { return mean_text(rows, clock); });
    }
    const auto wins = [](const Rows& rows, const std::string& name) {
      return share_text(std::ranges::count(rows, name, &Comparison::winner), rows.size());
    };
    add("wins", pass, wins(firsts, spec::baseline_name),
        [&](const Rows& rows) { return wins(rows, rows.front()->variant); });
  }
  for (const double p : found.fast_p) {
    add(fmt::format("fast_{:g}", p), protocol::Pass::forward, "",
        [&](const Rows& rows) { return fast_p_text(rows, p); });
  }
  return standings;
}

std::string times_text(double speedup) {
  const int decimals = std::max(0, 2 - static_cast<int>(std::floor(std::log10(speedup))));
  return fmt::format("{:.{}f}×", speedup, decimals);
}

}  // namespace opbench::compare
