#pragma once

#include <filesystem>
#include <vector>

#include "results/writer.h"
#include "spec/expand/sweep.h"

namespace opbench::results {

/// Writes the last row of each case and repeat, under the header of the run that measured it, and every other
/// line, and commits the output. Logs what is repeated, missing or failed, and gives whether nothing is
/// missing or failed. `expected` may be empty; headers then tell what is missing, though not by name.
/// Throws InputError.
bool merge(const std::vector<std::filesystem::path>& inputs, const spec::Cursor& expected, Writer& output);

/// The device that the files were measured on, which decides what cases a config has.
std::string device_of(const std::vector<std::filesystem::path>& inputs);

}  // namespace opbench::results
