#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

// PARAM's embedding tables can take their lookups from torch.save files. A config names these inside the
// pooling_factor argument, and read_call makes them keyword arguments of the call.
namespace opbench::spec {

inline constexpr std::array<std::string_view, 3> lookup_file_keys = {"indices_tensor", "offsets_tensor",
                                                                     "weights_tensor"};

/// PARAM starts a relative path at the current folder. A file that is not there is sought in the config's.
inline std::filesystem::path lookup_file_path(const std::filesystem::path& config_folder,
                                              const std::string& name) {
  std::error_code absent;
  return std::filesystem::exists(name, absent) ? std::filesystem::absolute(name) : config_folder / name;
}

}  // namespace opbench::spec
