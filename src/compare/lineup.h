#pragma once

#include <string>
#include <vector>

#include "client/worker.h"
#include "sweep/selection.h"

// What each side of a live comparison runs, and in what worker.
namespace opbench::compare {

/// One for each side. The first is the baseline, A, with which every other is compared.
template <typename T>
using PerSide = std::vector<T>;

/// "A", "B", and so on.
inline std::string side_name(std::size_t side) { return {static_cast<char>('A' + side)}; }

/// What one side has on top of the options that hold for all.
struct SideOptions {
  std::string worker;
  std::vector<std::string> environment, libraries;
  int threads = 0;
  spec::Sources sources;  ///< Its files replace the baseline's, and its axes those of the same name.
};

struct LineupOptions {
  spec::Sources sources;
  sweep::Selection selection;  ///< It goes by the baseline's cases.
  client::WorkerOptions worker;
  PerSide<SideOptions> sides;
};

struct Lineup {
  PerSide<client::WorkerOptions> workers;
  std::vector<PerSide<spec::Case>> cases;  ///< Matched by position.
  std::vector<std::string> notes;          ///< Doubts about the matching.
};

/// Reads the configs. Throws InputError.
Lineup line_up(LineupOptions options);

}  // namespace opbench::compare
