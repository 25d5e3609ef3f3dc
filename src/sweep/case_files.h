#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "results/records.h"
#include "sweep/selection.h"

namespace opbench::sweep {

/// Of a file's bytes. Nothing unless it is a regular file that can be read.
std::optional<std::string> hash_of_file(const std::filesystem::path& path);

/// Tells one version of a case's files from another. It reads each file once.
class FileHashes {
 public:
  /// Of its Python file, of its tensors' .npy files, and of each file that a string of its build names, such
  /// as a model.
  results::Files of(const spec::Case& c);

 private:
  std::map<std::filesystem::path, std::optional<std::string>> known_;
};

/// Keeps outputs from replacing the cases' files, the worker or its libraries. This takes a walk over all
/// cases, and only --force needs it: without that, an output replaces no file of another kind.
void protect_inputs(const spec::Sweep& sweep, const client::WorkerOptions& worker);

}  // namespace opbench::sweep
