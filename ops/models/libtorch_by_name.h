#pragma once

#include <c10/core/ScalarType.h>
#include <dlfcn.h>

#include <filesystem>

namespace opbench::ops::models {

/// Extensions and compiled models ask for libtorch.so by name alone, counting on Python to have loaded it.
inline void load_libtorch() {
  Dl_info found{};
  if (dladdr(reinterpret_cast<void*>(&c10::getStringToDtypeMap), &found) == 0) return;
  dlopen(std::filesystem::path(found.dli_fname).replace_filename("libtorch.so").c_str(), RTLD_NOW);
}

}  // namespace opbench::ops::models
