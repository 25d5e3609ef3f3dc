#pragma once

#include <dlfcn.h>

#include <filesystem>

namespace opbench::worker {

/// Where the libtorch that this process has loaded lies.
inline std::filesystem::path libtorch_folder() {
  Dl_info library{};
  dladdr(dlsym(RTLD_DEFAULT, "aoti_torch_device_type_cpu"), &library);
  return library.dli_fname ? std::filesystem::weakly_canonical(library.dli_fname).parent_path() : "";
}

}  // namespace opbench::worker
