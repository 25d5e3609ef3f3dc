#pragma once

#include <filesystem>
#include <memory>

#include "protocol/evaluation.h"
#include "spec/case/case.h"

namespace opbench::numerics {

/// An HDF5 file with a group for each case and a dataset for each tensor.
class Dump {
 public:
  virtual ~Dump() = default;
  /// Replaces only a group of the same case. The file is whole again on return.
  virtual void add(const spec::Case& c, const protocol::Evaluation& evaluation) = 0;
};

/// Adds to what `path` holds if `keep`, and else replaces it at the first `add`. Throws InputError.
std::unique_ptr<Dump> open_dump(const std::filesystem::path& path, bool keep);

}  // namespace opbench::numerics
