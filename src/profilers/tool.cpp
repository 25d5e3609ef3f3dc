#include "profilers/tool.h"

#include <algorithm>
#include <cstdlib>

namespace opbench::profilers {

namespace {

/// "--freq" of "--freq=99", and "-F" of "-F99".
std::string option_in(const std::string& word) {
  const bool is_short = word.size() > 2 && word[0] == '-' && word[1] != '-';
  return word.substr(0, is_short ? 2 : word.find('='));
}

}  // namespace

bool Launch::user_gave(const Strings& options) const {
  return std::ranges::find_first_of(user_args, options, {}, option_in) != user_args.end();
}

std::string* value_of(Strings& args, const Strings& options) {
  auto word = std::ranges::find_first_of(args, options, {}, option_in);
  if (word != args.end() && *word == option_in(*word)) ++word;
  return word == args.end() ? nullptr : &*word;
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
