#include "results/cases.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "results/reader.h"
#include "stats/runs.h"

namespace opbench::results {

stats::Summary Timing::summary() const {
  return runs.size() == 1 ? runs[0] : stats::across_runs(stats::summarize(samples), runs);
}

const Row* CaseRuns::trouble() const {
  const Row* skipped = nullptr;
  for (const Row& row : repeats) {
    if (is_failure(row.status)) return &row;
    if (row.status == Status::skipped && skipped == nullptr) skipped = &row;
  }
  return skipped;
}

const Check* CaseRuns::mismatch() const {
  const auto found = std::ranges::find_if(repeats, mismatched);
  return found != repeats.end() ? &*found->check : nullptr;
}

std::optional<Timing> CaseRuns::timing(protocol::Pass pass, protocol::Clock metric) const {
  Timing found;
  for (const Row& row : repeats) {
    const protocol::PassMeasurement& measured = row.measurement.of(pass);
    if (row.status != Status::ok || measured.samples().empty()) continue;
    if (metric == protocol::Clock::automatic) metric = measured.metric;
    const auto& samples = measured.measure.by(metric);
    if (samples.empty()) continue;
    found.rows.push_back(&row);
    found.runs.push_back(stats::summarize(samples));
    found.samples.insert(found.samples.end(), samples.begin(), samples.end());
  }
  found.metric = metric;
  return found.runs.empty() ? std::nullopt : std::optional(std::move(found));
}

std::vector<protocol::Warning> CaseRuns::warnings() const {
  std::vector<protocol::Warning> found;
  const auto add = [&](const protocol::Warning& warning) {
    if (std::ranges::count(found, warning.heading(), &protocol::Warning::heading) == 0)
      found.push_back(warning);
  };
  for (const Row& row : repeats) {
    std::ranges::for_each(row.measurement.warnings, add);
    if (const auto& tool = row.measurement.profiler)
      add({"profiler", fmt::format("measured under {}, which inflates times", *tool)});
    for (const auto pass : protocol::all_passes) {
      const auto &first = repeats[0].measurement.of(pass), &own = row.measurement.of(pass);
      if (first.metric == own.metric || first.samples().empty() || own.samples().empty()) continue;
      add({"mixed repeats",
           fmt::format("one went by {} time and another by {} time, and only one clock's samples are used",
                       name_of(first.metric), name_of(own.metric)),
           "choose it with --metric"});
    }
    if (row.header == repeats[0].header) continue;
    if (const auto differing = differences(*repeats[0].header, *row.header); !differing.empty()) {
      add({"mixed repeats", "they differ in " + differing[0]});
    }
  }
  return found;
}

std::vector<CaseRuns> by_case(std::vector<Row> rows, const std::string& file) {
  std::vector<CaseRuns> cases;
  std::unordered_map<std::string, std::size_t> places;
  for (Row& row : rows) {
    const auto [place, is_new] = places.try_emplace(row.subject.key, cases.size());
    if (is_new) cases.push_back({.file = file});
    cases[place->second].repeats.push_back(std::move(row));
  }
  return cases;
}

std::vector<CaseRuns> read_cases(const std::string& file, protocol::Clock metric) {
  File content = read(file);
  std::vector<Row>& rows = content.rows;
  if (rows.empty()) throw InputError(fmt::format("{}: holds no case", file));
  const auto has_metric = [&](const Row& row) { return !row.measurement.forward.measure.by(metric).empty(); };
  if (metric != protocol::Clock::automatic && std::ranges::none_of(rows, has_metric))
    throw InputError(fmt::format("{0}: holds no {1} times. Leave out --metric {1}.", file, name_of(metric)));
  auto cases = by_case(std::move(rows), file);
  if (const auto planned = content.headers.back()->options.cases; planned > std::ssize(cases)) {
    spdlog::warn("{}: holds {} of its sweep's {} cases. Its command with --resume runs the rest", file,
                 cases.size(), planned);
  }
  return cases;
}

int threads_of(const Row& row) {
  return row.subject.settings.threads.value_or(row.header->options.setup.threads);
}

spec::CaseSettings settings_in_effect(const Row& row) {
  const protocol::WorkerSetup& setup = row.header->options.setup;
  spec::CaseSettings settings{.autocast = spec::Autocast::off,
                              .compile = spec::Compile{},
                              .mkldnn = true,
                              .cudnn = true,
                              .sdpa = spec::Attention::automatic,
                              .flush_denormal = false};
  // PARAM's files do not say.
  if (row.header->format_version)
    std::tie(settings.threads, settings.tf32) = std::pair(setup.threads, setup.tf32);
  spec::for_each_setting([&](const char*, auto member) {
    if (row.subject.settings.*member) settings.*member = row.subject.settings.*member;
  });
  return settings;
}

std::string kind_of_sample(const Header& header) {
  const protocol::Settings& settings = header.options.settings;
  return fmt::format("{} mode, {} cache{}", name_of(settings.exec_mode), name_of(settings.cache_state()),
                     settings.cuda_graph ? ", graph replay" : "");
}

}  // namespace opbench::results
