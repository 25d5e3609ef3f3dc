#pragma once

#include <filesystem>

#include "os/descriptor.h"

namespace opbench::os {

/// A new folder under the system's temporary folder, removed with its contents on destruction. It is locked
/// while it lives, and a program's first one removes those that killed runs left behind.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace opbench::os
