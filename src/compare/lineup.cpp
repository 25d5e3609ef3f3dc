#include "compare/lineup.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <unordered_set>

#include "spec/case/python_name.h"
#include "sweep/case_files.h"
#include "text/plural.h"
#include "text/strings.h"

namespace opbench::compare {
namespace {

/// The "NAME=" of "NAME=VALUE".
std::string name_in(const std::string& assignment) { return assignment.substr(0, assignment.find('=') + 1); }

client::WorkerOptions worker_of(const SideOptions& side, client::WorkerOptions worker) {
  if (!side.worker.empty() || !side.python.empty()) {
    worker.program = side.worker;
    worker.python = side.python;
  }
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
std::optional<std::string> doubt_about(const Lineup& lineup, const spec::Sources& own) {
  if (own.files.empty()) return std::nullopt;
  for (const auto& cases : lineup.cases) {
    const Json &in_a = cases[side_a].axes, &in_b = cases[side_b].axes;
    for (const auto& [axis, value] : in_a.items()) {
      if (!in_b.contains(axis) || in_b[axis] == value ||
          std::ranges::count(own.axis_overrides, axis + '=', name_in) > 0)
        continue;
      return fmt::format(
          "Cases are paired by position, so {} has {}={} on side A and {} on side B. If that is not meant, "
          "list the axes and their values in the same order in both configs.",
          sweep::full_id(cases[side_a]), axis, to_line(value), to_line(in_b[axis]));
    }
  }
  return std::nullopt;
}

/// A case's setting replaces a worker's threads, so the sides would not differ as the flag says.
void refuse_overridden_threads(const Lineup& lineup, std::size_t side) {
  for (const auto& cases : lineup.cases) {
    if (!cases[side].settings.threads) continue;
    throw InputError(fmt::format(
        "--{}-threads cannot take effect, since {} has the setting threads={}. Leave out one",
        text::lower(side_name(side)), sweep::full_id(cases[side]), *cases[side].settings.threads));
  }
}

using Keys = std::unordered_set<std::string>;

void pair_by_position(const spec::Sweep& a, const spec::Sweep& b, const Keys& chosen, Lineup& lineup) {
  if (b.has_variants())
    throw InputError("--b-config has variants. Give that config to -c, and no --b-config");
  if (a.size() != b.size()) {
    throw InputError(
        fmt::format("cases are paired by position, but side A has {} and side B has {}", a.size(), b.size()));
  }
  for (const auto next_a = a.cases(), next_b = b.cases(); auto in_a = next_a();) {
    auto in_b = next_b();
    if (chosen.contains(in_a->key)) lineup.cases.push_back({std::move(*in_a), std::move(*in_b)});
  }
}

/// Choosing a baseline chooses all of its variants.
void pair_variants(const spec::Sweep& sweep, const Keys& chosen, Lineup& lineup) {
  spec::Case baseline;
  Keys alone;
  for (const auto next = sweep.cases(); auto c = next();) {
    if (!c->variant) {
      baseline = std::move(*c);
      if (chosen.contains(baseline.key)) alone.insert(baseline.key);
    } else if (chosen.contains(c->key) || chosen.contains(baseline.key)) {
      alone.erase(baseline.key);
      lineup.cases.push_back({baseline, std::move(*c)});
    }
  }
  if (lineup.cases.empty()) throw InputError("no chosen case has a variant, so there is nothing to compare");
  if (!alone.empty())
    lineup.notes.push_back(
        text::counted(alone.size(), "case has no variant, and was", "cases have no variant, and were") +
        " not timed.");
}

}  // namespace

Lineup line_up(LineupOptions options) {
  options.sources.device = options.worker.setup.device;
  const spec::Sources& own = options.b_sources;
  const spec::Sweep a = sweep::read_configs(options.sources);
  if (a.has_variants() && !(own.files.empty() && own.axis_overrides.empty()))
    throw InputError(
        "variants get their baseline's arguments, so they cannot go with --b-config or --b-axis");
  const spec::Sweep b = sweep_of(own, options.sources, a);
  Keys chosen;
  for (const auto next = sweep::choose(a, options.selection).cases(); const auto c = next();)
    chosen.insert(c->key);
  if (chosen.empty()) throw InputError("no case is chosen, so there is nothing to compare");

  Lineup lineup;
  if (a.has_variants()) {
    pair_variants(a, chosen, lineup);
  } else {
    pair_by_position(a, b, chosen, lineup);
  }
  if (const auto doubt = doubt_about(lineup, own)) spdlog::warn("{}", lineup.notes.emplace_back(*doubt));

  // If one side needs Python both get it, so that they differ in nothing else.
  options.worker.hosted = std::ranges::any_of(
      lineup.cases, [](const auto& cases) { return std::ranges::any_of(cases, spec::needs_python); });
  for (const std::size_t side : {side_a, side_b}) {
    if (options.sides[side].threads > 0) refuse_overridden_threads(lineup, side);
    lineup.workers[side] = worker_of(options.sides[side], options.worker);
    sweep::protect_inputs(side == side_a ? a : b, lineup.workers[side]);
  }
  // Without a limit, a variant that hangs would cost all the others their rows.
  constexpr double default_variant_timeout = 600;
  if (a.has_variants() && !options.worker.timeout) lineup.workers[side_b].timeout = default_variant_timeout;
  return lineup;
}

}  // namespace opbench::compare
