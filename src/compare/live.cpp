#include "compare/live.h"

#include <fmt/format.h>
#include <sched.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <random>
#include <span>

#include "compare/compared_case.h"
#include "compare/schedule.h"
#include "compare/standings.h"
#include "os/interrupt.h"
#include "report/tables/cell_text.h"
#include "results/cases.h"
#include "spec/case/python_name.h"
#include "sweep/options.h"
#include "text/plural.h"

namespace opbench::compare {
namespace {

/// Cores differ in speed and in their neighbours, so single-threaded sides share the one that we are on.
std::optional<int> shared_core(const Lineup& lineup) {
  const int core = sched_getcpu();
  for (const std::size_t side : {side_a, side_b}) {
    const protocol::WorkerSetup& setup = lineup.workers[side].setup;
    const auto has_threads = [&](const auto& cases) {
      return cases[side].settings.threads.value_or(setup.threads) > 1;
    };
    if (core < 0 || !setup.pin.empty() || std::ranges::any_of(lineup.cases, has_threads)) return std::nullopt;
  }
  return core;
}

/// Cases share a round's workers, and so the cost of starting them, if this is the same for them. Python code
/// can patch whatever shares its process, so a variant never meets another, or the code of another file.
std::vector<std::string> company_of(const PerSide<spec::Case>& cases) {
  if (!cases[side_b].variant) return {};
  std::vector<std::string> company{cases[side_b].variant->name};
  for (const spec::Case& c : cases) {
    const auto name = spec::python_name(c.op_name);
    company.push_back(name ? spec::python_source(c).value_or(name->source).string() : "");
  }
  return company;
}

/// All the cases of a comparison, and whose round comes next.
class Comparer {
 public:
  Comparer(const Lineup& lineup, const LiveOptions& options) : referee_(options.checking, lineup.workers) {
    std::vector<protocol::Pass> wanted{protocol::Pass::forward};
    if (options.settings.backward) wanted.push_back(protocol::Pass::backward);
    budget_ = Seconds(options.settings.max_time) * lineup.cases.size();
    const Schedule schedule{.each = Seconds(options.settings.max_time) / wanted.size()};
    const stats::Rounds no_rounds(options.threshold, lineup.cases.size() * wanted.size());
    std::map<std::vector<std::string>, std::size_t> group_of;
    cases_.reserve(lineup.cases.size());
    for (const auto& cases : lineup.cases) {
      const auto& [a, b] = cases;
      std::vector<ComparedPass> passes;
      passes.reserve(wanted.size());
      for (const protocol::Pass pass : wanted)
        passes.emplace_back(cases, pass, options.settings, no_rounds, schedule);
      const bool is_first_variant =
          b.variant && (cases_.empty() || cases_.back().cases()[side_a].key != a.key);
      ComparedCase& added = cases_.emplace_back(cases, std::move(passes), options.settings,
                                                options.check ? &referee_ : nullptr);
      added.counts_work = is_first_variant;
      const auto [group, is_new] = group_of.try_emplace(company_of(cases), groups_.size());
      if (is_new) groups_.emplace_back();
      groups_[group->second].push_back(&added);
    }
  }

  void run(Sides& sides, const std::function<void()>& on_progress) {
    constexpr std::chrono::seconds progress_interval(5);
    auto reported = std::chrono::steady_clock::now();
    // What passes have saved is known only when all have had their own time.
    std::size_t round = 0;
    const std::size_t toss = std::random_device()();
    for (const Wants wants : {&ComparedPass::is_due, &ComparedPass::wants_more}) {
      while (count(wants) > 0 && (wants == &ComparedPass::is_due || budget_has_room_for(wants))) {
        const std::size_t leader = (++round + toss) % 2 == 0 ? side_a : side_b;
        for (const Group& group : groups_) {
          run_round(sides, group, wants, leader);
          if (std::chrono::steady_clock::now() - reported < progress_interval) continue;
          spdlog::info("round {}: {} of {} open", round, count(&ComparedPass::lacks_verdict),
                       text::counted(count(&ComparedPass::exists), "verdict"));
          on_progress();
          reported = std::chrono::steady_clock::now();
        }
      }
    }
    for (ComparedCase& c : cases_) {
      for (ComparedPass& pass : c.passes) pass.close();
    }
  }

  /// `found` with the rows as they stand, by case, then pass, then variant. An open one gets `open_note`.
  ComparisonReport with_rows(ComparisonReport found, const std::string& open_note) {
    judge_together();
    std::size_t absent = 0;
    for (auto first = cases_.begin(); first != cases_.end();) {
      const auto end = std::find_if(first, cases_.end(), [&](const ComparedCase& c) {
        return c.cases()[side_a].key != first->cases()[side_a].key;
      });
      for (std::size_t place = 0; place < first->passes.size(); ++place) {
        const std::size_t before = found.rows.size();
        for (const ComparedCase& c : std::span(first, end)) {
          const ComparedPass& pass = c.passes[place];
          if (!pass.exists()) continue;
          Comparison& row = found.rows.emplace_back(pass.result());
          if (pass.lacks_verdict()) row.note = open_note;
          if (first->work) first->work->warn_of_impossible_rates(c.cases(), row);
          found.failed |= row.status == Pairing::failed_a || row.status == Pairing::failed_both;
        }
        absent += found.rows.size() == before ? 1 : 0;
        if (found.has_variants()) rank(std::span(found.rows).subspan(before), found.threshold, found.checks);
      }
      first = end;
    }
    if (absent > 0)
      found.notes.push_back(text::counted(absent, "case has", "cases have") + " no backward pass.");
    return found;
  }

 private:
  /// The cases that share a round's workers.
  using Group = std::vector<ComparedCase*>;
  using Wants = bool (ComparedPass::*)() const;

  std::ptrdiff_t count(Wants is_counted) const {
    std::ptrdiff_t total = 0;
    for (const ComparedCase& c : cases_) total += std::ranges::count_if(c.passes, is_counted);
    return total;
  }

  void judge_together() {
    std::vector<stats::Rounds*> all;
    for (ComparedCase& c : cases_) {
      for (ComparedPass& pass : c.passes)
        if (stats::Rounds* rounds = pass.evidence()) all.push_back(rounds);
    }
    stats::Rounds::judge_together(all);
  }

  bool budget_has_room_for(Wants wants) const {
    Seconds by_then{};
    for (const ComparedCase& c : cases_) {
      for (const ComparedPass& pass : c.passes)
        by_then += pass.spent().charged() + ((pass.*wants)() ? pass.spent().a_round() : Seconds());
    }
    return by_then <= budget_;
  }

  static void run_round(Sides& sides, const Group& group, Wants wants, std::size_t leader) {
    std::ptrdiff_t sharing = 0;
    for (const ComparedCase* c : group) sharing += std::ranges::count_if(c->passes, wants);
    if (sharing == 0) return;
    const Spending start_up = sides.renew(leader);
    const Spending share{.overhead = start_up.overhead / sharing, .waiting = start_up.waiting / sharing};
    for (ComparedCase* c : group) {
      for (ComparedPass& pass : c->passes) {
        if ((pass.*wants)()) c->run_round(pass, sides, share);
      }
    }
    // This leaves the sides' processes unlike each other, so it comes after all timing in them.
    for (ComparedCase* c : group) c->follow_up(sides);
  }

  numerics::Referee referee_;
  std::vector<ComparedCase> cases_;
  std::vector<Group> groups_;
  Seconds budget_{};
};

/// Says what would close the verdicts that time left open.
std::optional<std::string> advice_on_open_verdicts(const ComparisonReport& found, Seconds each,
                                                   std::size_t cases) {
  std::size_t open = 0, too_near = 0;
  double more_ms = 0;
  for (const Comparison& row : found.rows) {
    if (!row.ratio || row.verdict != stats::Verdict::inconclusive) continue;
    ++open;
    too_near += row.more_time_ms ? 0 : 1;
    more_ms += row.more_time_ms.value_or(0);
  }
  if (open == 0) return std::nullopt;
  std::string advice = fmt::format("Time ran out with {} open.", text::counted(open, "verdict"));
  if (too_near < open) {
    const Seconds enough = each + Milliseconds(more_ms) / cases;
    advice += fmt::format(" About {} more in all would close {}: raise --max-time to {:.0f}.",
                          text::duration(Milliseconds(more_ms)),
                          too_near > 0 ? std::to_string(open - too_near)
                          : open == 1  ? "it"
                                       : "them",
                          std::ceil(enough.count()));
  }
  if (too_near > 0)
    advice += fmt::format(" Closing {} would take over 100 times as long: change --threshold.",
                          open == 1          ? "it"
                          : too_near == open ? "them"
                                             : "the rest");
  return advice;
}

void resolve_cases(Sides& sides, const Lineup& lineup) try {
  for (const std::size_t side : {side_a, side_b}) {
    sweep::resolve(sides.worker(side), [&, next = lineup.cases.begin()]() mutable {
      return next == lineup.cases.end() ? std::nullopt : std::optional((next++)->at(side));
    });
  }
  // Only A has been shown its cases, and the sides of a round must be equally new.
  if (lineup.has_variants()) sides.mark_used();
} catch (const InputError& error) {
  throw SideError(error.what());
}

report::Facts describe_sides(Sides& sides, const protocol::Settings& settings) {
  const auto header_of = [&](std::size_t side) {
    return sweep::make_header({.worker = sides.worker(side).options(), .settings = settings},
                              sides.worker(side).info());
  };
  report::Facts facts{{"device", sides.worker(0).info().device_name},
                      {"samples", results::kind_of_sample(header_of(0))}};
  for (const std::size_t side : {side_a, side_b}) {
    const client::WorkerOptions& options = sides.worker(side).options();
    std::vector<std::string> parts{"libtorch " + sides.worker(side).info().libtorch_version,
                                   text::counted(options.setup.threads, "thread")};
    for (const auto& path : {options.program, options.python}) {
      if (!path.empty()) parts.push_back(path.string());
    }
    parts.insert(parts.end(), options.environment.begin(), options.environment.end());
    parts.insert(parts.end(), options.setup.libraries.begin(), options.setup.libraries.end());
    facts.emplace_back(side_name(side), text::join(parts, ", "));
  }
  return facts;
}

/// What a table needs beside it in a pull request, where the log is not seen.
std::string where_measured(Sides& sides, bool has_variants) {
  const auto conditions = [&](std::size_t side) {
    const client::Worker& worker = sides.worker(side);
    return fmt::format("on {}, with PyTorch {} and {}", worker.info().device_name,
                       worker.info().libtorch_version,
                       text::counted(worker.options().setup.threads, "thread"));
  };
  const std::string a = conditions(side_a), b = conditions(side_b);
  if (a == b) return fmt::format("Measured {}.", a);
  return has_variants ? fmt::format("The baseline was measured {}, and the variants {}.", a, b)
                      : fmt::format("A was measured {}, and B {}.", a, b);
}

}  // namespace

ComparisonReport compare_live(const Lineup& lineup, const LiveOptions& options) {
  Sides sides(lineup.workers, shared_core(lineup));
  resolve_cases(sides, lineup);
  ComparisonReport found{
      .title = lineup.has_variants() ? "Variants against their baseline" : "B against A, taking turns",
      .facts = describe_sides(sides, options.settings),
      .threshold = options.threshold,
      .notes = lineup.notes,
      .checks = options.check,
      .fast_p = options.fast_p};
  found.notes.push_back(where_measured(sides, lineup.has_variants()));
  for (const auto& [name, fact] : found.facts) spdlog::info("{}: {}", name, report::readable(fact, {}));
  Comparer comparer(lineup, options);
  try {
    comparer.run(sides, [&] { options.on_progress(comparer.with_rows(found, "unfinished")); });
    if (const auto advice = advice_on_open_verdicts(comparer.with_rows(found, ""),
                                                    Seconds(options.settings.max_time), lineup.cases.size()))
      found.notes.push_back(*advice);
  } catch (const os::Interrupted&) {
    found.interrupted = true;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    found.failed = true;
    found.notes.push_back(fmt::format("Stopped early: {}", error.what()));
  }
  return comparer.with_rows(found, found.interrupted ? "interrupted" : "unfinished");
}

}  // namespace opbench::compare
