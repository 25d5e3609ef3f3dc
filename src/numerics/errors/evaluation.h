#pragma once

#include <fstream>
#include <memory>

#include "client/worker.h"
#include "numerics/errors/errors.h"
#include "os/scratch_folder.h"
#include "protocol/evaluation.h"

namespace opbench::numerics {

/// An evaluation, and the folder that holds its files for as long as it lives.
struct Evaluated : protocol::Evaluation {
  std::shared_ptr<os::ScratchFolder> folder;

  /// Null if it has no tensor of that name.
  const protocol::TensorFile* find(const std::string& name) const;
};

/// Gives `request` a folder and sends it. Throws as Worker::ask does.
Evaluated evaluate(client::Worker& worker, protocol::Evaluate request);

/// Reads a stored tensor's file from start to end.
class TensorReader {
 public:
  explicit TensorReader(const protocol::TensorFile& tensor);
  /// The next `bytes`, valid until the next call. Throws if the file ends first.
  const std::byte* next(std::size_t bytes);

 private:
  std::string path_;
  std::ifstream file_;
  std::vector<std::byte> buffer_;
};

std::size_t element_count(const protocol::TensorFile& tensor);

/// The two must have one shape, and dtypes that `find_format` knows.
Errors errors_between(const protocol::TensorFile& reference, const protocol::TensorFile& actual);

}  // namespace opbench::numerics
