#pragma once

#include <functional>

#include "compare/comparison.h"
#include "compare/lineup.h"
#include "numerics/referee.h"

// `opbench ab`: comparing sides that run now, on a machine that may be noisy.
//
// Timing A and then B fails, because the same code runs at different speeds for three reasons:
//
// - The machine's speed changes from moment to moment. So the sides take very short *turns*, alternately,
//   and a time is compared only with those of the turns next to it (sides.h, compared_pass.h).
// - Where tensors lie in memory decides how they fall in the caches. So inputs are made again and again, at
//   random addresses.
// - A process keeps its code and heap addresses for life, and they can be worth several percent. So the work
//   is done in *rounds*. Each has fresh workers, and gives one observation for each comparison.
//
// A round goes through every pass that is still open, so the passes share the cost of starting workers.
// Between rounds the observations are tested (stats/rounds.h), and a comparison closes once its verdict is
// settled or its time is spent (schedule.h).
//
// Each variant meets its baseline alone, in two processes of their own. So it cannot disturb a rival or the
// baseline, and at most two sets of inputs are in memory. Only the variants of different operators that have
// one name and one source file share those processes. One rotation through all variants would take fewer
// turns, but is biased: two that run the same code keep the processor's predictors warm for each other, which
// reads as 1% against a third.
namespace opbench::compare {

struct LiveOptions {
  protocol::Settings settings;  ///< `warmup` counts for each allocation, and `iteration` for each turn.
  double threshold = 0.02;
  bool check = false;  ///< Whether to compare the sides' outputs too.
  numerics::CheckOptions checking;
  std::vector<double> fast_p;  ///< As in the report.
  /// Called between rounds, every few seconds, with what is known so far.
  std::function<void(const ComparisonReport&)> on_progress = [](const ComparisonReport&) {};
};

/// Gives a row for each pass of each case and each variant. Throws SideError before anything
/// is timed. After that, an error ends the work and is in the report, with all that was measured.
ComparisonReport compare_live(const Lineup& lineup, const LiveOptions& options);

}  // namespace opbench::compare
