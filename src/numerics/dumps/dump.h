#pragma once

#include <filesystem>
#include <memory>

#include "os/output.h"
#include "protocol/evaluation.h"
#include "spec/case/case.h"

namespace opbench::numerics {

/// An HDF5 file with a group for each case and a dataset for each tensor.
///
/// HDF5 has no transactions, and does not recover from a failed write. So the room for a case is taken on the
/// disk first. Its group is then written under no name, where nothing refers to it, and named last. Naming
/// takes several writes to blocks that earlier cases depend on, and a copy of the process makes those, which
/// finishes even if this one is killed. The file is thus always readable, with whole cases only.
class Dump {
 public:
  virtual ~Dump() = default;
  /// Whether the file had that case when it was opened.
  virtual bool holds(const std::string& key) const = 0;
  /// The `results` that a case it holds was added with. Empty in a dump from a release that kept none.
  virtual std::string results_of(const std::string& key) const = 0;
  /// `results` names the run's result file. Replaces only a group of the same case. Throws os::WriteError if
  /// the disk has no room.
  virtual void add(const spec::Case& c, const protocol::Evaluation& evaluation,
                   const std::string& results) = 0;
};

/// A file that is replaced goes once the first case is whole. Throws InputError.
std::unique_ptr<Dump> open_dump(const std::filesystem::path& path, os::Existing existing);

}  // namespace opbench::numerics
