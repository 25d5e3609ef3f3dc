#include "compare/lineup.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <unordered_set>

#include "sweep/case_files.h"

namespace opbench::compare {
namespace {

/// The "NAME=" of "NAME=VALUE".
std::string name_in(const std::string& assignment) { return assignment.substr(0, assignment.find('=') + 1); }

client::WorkerOptions worker_of(const SideOptions& side, client::WorkerOptions worker) {
  if (!side.worker.empty()) worker.program = side.worker;
  if (side.threads > 0) worker.setup.threads = side.threads;
  // What a worker is given besides its own environment are the variables that its thread count sets.
  const auto by_threads = client::WorkerOptions{.setup = worker.setup}.full_environment();
  for (const std::string& entry : side.environment) {
    const auto own = std::ranges::find(by_threads, name_in(entry), name_in);
    if (own != by_threads.end() && *own != entry)
      spdlog::warn("{} does not set PyTorch's threads in a worker. Use --threads or --b-threads", entry);
    worker.environment.push_back(entry);
  }
  for (const std::string& library : side.libraries) worker.setup.libraries.push_back(library);
  return worker;
}

spec::Sweep sweep_of(const spec::Sources& own, spec::Sources shared, const spec::Sweep& baseline) {
  if (own.files.empty() && own.axis_overrides.empty()) return baseline;
  if (own.files.empty() && std::ranges::count(shared.files, "-") > 0)
    throw InputError(
        "--b-axis reads the config again, which standard input does not allow. Put it in a file");
  if (!own.files.empty()) std::tie(shared.files, shared.inline_call) = std::tie(own.files, own.inline_call);
  std::erase_if(shared.axis_overrides, [&](const std::string& axis) {
    return std::ranges::count(own.axis_overrides, name_in(axis), name_in) > 0;
  });
  shared.axis_overrides.insert(shared.axis_overrides.begin(), own.axis_overrides.begin(),
                               own.axis_overrides.end());
  return sweep::read_configs(shared);
}

/// Two configs that list the same axes in another order expand in another order, so position then pairs cases
/// of different sizes. This names the first such pair, if any.
std::optional<std::string> doubt_about(const Lineup& lineup, std::size_t side, const spec::Sources& own) {
  if (own.files.empty()) return std::nullopt;
  for (const auto& cases : lineup.cases) {
    const Json &in_a = cases[0].axes, &in_b = cases[side].axes;
    for (const auto& [axis, value] : in_a.items()) {
      if (!in_b.contains(axis) || in_b[axis] == value ||
          std::ranges::count(own.axis_overrides, axis + '=', name_in) > 0)
        continue;
      return fmt::format(
          "Cases are paired by position, so {} has {}={} on side A and {} on side {}. If that is not meant, "
          "list the "
          "axes and their values in the same order in both configs.",
          sweep::full_id(cases[0]), axis, to_line(value), to_line(in_b[axis]), side_name(side));
    }
  }
  return std::nullopt;
}

}  // namespace

Lineup line_up(LineupOptions options) {
  options.sources.device = options.worker.setup.device;
  const spec::Sweep baseline = sweep::read_configs(options.sources);
  std::unordered_set<std::string> chosen;
  for (const auto next = sweep::choose(baseline, options.selection).cases(); const auto c = next();)
    chosen.insert(c->key);
  if (chosen.empty()) throw InputError("no case is chosen, so there is nothing to compare");

  Lineup lineup;
  for (std::size_t side = 0; side < options.sides.size(); ++side) {
    const SideOptions& own = options.sides[side];
    const spec::Sweep sweep = sweep_of(own.sources, options.sources, baseline);
    if (sweep.size() != baseline.size()) {
      throw InputError(fmt::format("cases are paired by position, but side A has {} and side {} has {}",
                                   baseline.size(), side_name(side), sweep.size()));
    }
    sweep::protect_inputs(sweep, lineup.workers.emplace_back(worker_of(own, options.worker)));
    std::size_t place = 0;
    for (const auto next_a = baseline.cases(), next = sweep.cases(); const auto in_a = next_a();) {
      auto c = next();
      if (chosen.contains(in_a->key))
        (side == 0 ? lineup.cases.emplace_back() : lineup.cases[place++]).push_back(std::move(*c));
    }
    if (const auto doubt = doubt_about(lineup, side, own.sources))
      spdlog::warn("{}", lineup.notes.emplace_back(*doubt));
  }
  return lineup;
}

}  // namespace opbench::compare
