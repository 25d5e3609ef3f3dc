#pragma once

#include <string>
#include <vector>

namespace opbench::worker {

/// Touches each page of the constants of libtorch's CPU kernels, and of `libraries`. A vector load whose mask
/// is empty never faults its page in, and takes some 200 ns each time that the page is absent. SLEEF's exp
/// has one, so without this a softmax can be twenty times slower, by what the page cache happened to hold.
void map_constants(const std::vector<std::string>& libraries);

}  // namespace opbench::worker
