#pragma once

#include <array>
#include <string>
#include <vector>

#include "client/worker.h"
#include "sweep/selection.h"

// What each side of a live comparison runs, and in what worker.
namespace opbench::compare {

/// For A, the baseline, and for B. Each variant is B in turn.
template <typename T>
using PerSide = std::array<T, 2>;
inline constexpr std::size_t side_a = 0, side_b = 1;

inline std::string side_name(std::size_t side) { return side == side_a ? "A" : "B"; }

/// What one side has on top of the options that hold for both.
struct SideOptions {
  std::string worker, python;
  std::vector<std::string> environment, libraries;
  int threads = 0;
};

struct LineupOptions {
  spec::Sources sources;
  spec::Sources b_sources;     ///< Its files replace A's, and its axes those of the same name.
  sweep::Selection selection;  ///< It goes by A's cases and their variants.
  client::WorkerOptions worker;
  PerSide<SideOptions> sides;
};

struct Lineup {
  PerSide<client::WorkerOptions> workers;
  /// A baseline comes once for each of its variants. Without variants, cases are matched by position.
  std::vector<PerSide<spec::Case>> cases;
  std::vector<std::string> notes;  ///< Doubts about the matching.

  bool has_variants() const { return cases.front()[side_b].variant.has_value(); }
};

/// Reads the configs. Throws InputError.
Lineup line_up(LineupOptions options);

}  // namespace opbench::compare
