#pragma once

#include <cstddef>
#include <vector>

// Finds the lasting steps in one series of times.
//
// A benchmark's history is taken to be flat stretches with noise on them, and a bad run here and there. Times
// enter as logarithms, so that a step is a ratio and noise is the same at every level. There are three
// stages:
//
//  1. Runs that stand far from the median of their neighbours are set aside. One or two bad nights go, and a
//     new level that has held for three runs stays.
//  2. The rest is cut into the stretches that fit it best, at a small price for each cut (optimal
//     partitioning). Unlike cutting in two again and again, this sees a slowdown that was later undone.
//  3. That leaves too many cuts. The weakest is taken out, over and over, until each that is left passes
//     Student's test, at an error rate that allows for its having been picked among all places.
namespace opbench::trend {

/// The fewest runs that make a level.
inline constexpr std::size_t shortest_stretch = 3;

struct Point {
  std::size_t run = 0;  ///< Its place among all runs, of which a series may miss some.
  double value = 0;     ///< The logarithm of a time.
};
using Series = std::vector<Point>;

struct Step {
  std::size_t run = 0;  ///< The first after it.
  double size = 0;      ///< The new level less the old.
  double arm = 0;       ///< Half of the size's 95% interval.
};

/// A series as flat stretches.
struct Fit {
  double first_level = 0;
  std::vector<Step> steps;  ///< In order.
  double noise = 0;         ///< The standard deviation about the levels, bad runs aside.

  double level_at(std::size_t run) const;
};

/// `series` is in the order of its runs.
Fit fit_steps(const Series& series);

}  // namespace opbench::trend
