#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "results/writer.h"
#include "spec/expand/sweep.h"

namespace opbench::results {

struct Merged {
  std::uint64_t rows = 0, failures = 0;
  std::vector<std::string> repeated;  ///< The ids of cases that stood in several files.
  std::vector<std::string> missing;   ///< What should be there and is not: cases, or whole shards.
  std::set<std::string> unfinished;   ///< Files that stop short. Only `expected` tells if others fill in.
  bool mixes_sweeps = false;
  std::vector<std::string> differences;
};

/// Writes the last row of each case and repeat, under the header of the run that measured it, and every other
/// line. `expected` may be empty; headers then tell what is missing, though not by name. Throws InputError
/// before anything is written.
Merged merge(const std::vector<std::filesystem::path>& inputs, const spec::Cursor& expected, Writer& output);

}  // namespace opbench::results
