#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "spec/expand/axes.h"

// KernelBench's problems and candidates, as configs and variants. Their files are read here, and never run.
namespace opbench::spec {

/// The .py files of a folder, with 2_x.py before 10_x.py. Throws InputError if it has none.
std::vector<std::filesystem::path> problems_in(const std::filesystem::path& folder);

/// The config that stands for a problem. Its operator is the file's name. Its build names the file again, for
/// a candidate to find its inputs by, and has those of `axes` that the file's `source` assigns.
Json problem_config(const std::string& file_name, std::string_view source,
                    const std::vector<AxisOverride>& axes);

/// The candidate for a problem in a folder of them: the file of the same name, or else KernelBench's own
/// level_L_problem_N_sample_0_kernel.py. With neither it is the first, so that only its own row fails.
std::filesystem::path candidate_in(const std::filesystem::path& folder, const std::string& problem_name);

}  // namespace opbench::spec
