#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "os/scratch_folder.h"
#include "spec/expand/sweep.h"

namespace opbench::spec {

/// The sweep of a config file that holds `text`, and that errors call "c.json".
inline Sweep sweep_of_text(const std::string& text, Sources sources = {}) {
  static const os::ScratchFolder folder;
  struct InFolder {
    std::filesystem::path before = std::filesystem::current_path();
    InFolder() { std::filesystem::current_path(folder.path()); }
    ~InFolder() {
      std::error_code ignored;
      std::filesystem::current_path(before, ignored);
    }
  } const visit;
  std::ofstream("c.json", std::ios::binary) << text;
  sources.files.emplace_back("c.json");
  return Sweep(sources);
}

}  // namespace opbench::spec
