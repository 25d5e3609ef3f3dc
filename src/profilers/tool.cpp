#include "profilers/tool.h"

#include <algorithm>
#include <cstdlib>

namespace opbench::profilers {

bool Launch::user_gave(const Strings& options) const {
  return std::ranges::any_of(user_args, [&](const std::string& word) {
    // A short option's value may follow it at once, as in -F99.
    const bool is_short = word.size() > 2 && word[0] == '-' && word[1] != '-';
    return std::ranges::count(options, word.substr(0, is_short ? 2 : word.find('='))) > 0;
  });
}

Strings operator+(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::optional<std::filesystem::path> find_installed(const std::string& program) {
  if (auto on_path = os::find_program(program)) return on_path;
  for (const char* root : std::initializer_list<const char*>{
           std::getenv("CUDA_HOME"), std::getenv("ROCM_PATH"), "/usr/local/cuda", "/opt/rocm"}) {
    if (root == nullptr || *root == 0) continue;
    if (auto found = os::find_program(std::filesystem::path(root) / "bin" / program)) return found;
  }
  return std::nullopt;
}

}  // namespace opbench::profilers
