#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "numerics/dumps/blocks.h"
#include "numerics/dumps/hdf5.h"
#include "numerics/errors/number_format.h"

namespace opbench::numerics {

/// A numeric dataset, open for reading.
class Dataset {
 public:
  /// Empty if `object` is a dataset of something else. `label` begins its errors.
  static std::optional<Dataset> from(hdf5::Handle object, std::string label);

  const Extent& shape() const { return shape_; }
  /// The blocks in which it is stored: all ones unless it is chunked.
  Extent chunk() const;
  /// What `read` gives.
  const NumberFormat& dtype() const { return *dtype_; }
  /// What the numbers were before they were widened for storage.
  const NumberFormat& original_dtype() const { return *original_; }

  /// Grows `buffer` if it must.
  void read(const Block& block, std::vector<std::byte>& buffer) const;

 private:
  hdf5::Handle object_, memory_type_;
  std::string label_;
  Extent shape_;
  const NumberFormat* dtype_ = nullptr;
  const NumberFormat* original_ = nullptr;
};

/// An HDF5 file, open for reading. Throws InputError.
class DatasetFile {
 public:
  explicit DatasetFile(std::string path);

  /// The paths of its numeric datasets, in the order they were written.
  const std::vector<std::string>& names() const { return names_; }
  /// False if that order was inferred from where they lie in the file.
  bool records_order() const { return records_order_; }
  /// The paths that lead to neither numbers nor a group in this file.
  const std::vector<std::string>& others() const { return others_; }

  Dataset open(const std::string& name) const;

 private:
  std::string path_;
  hdf5::Handle file_;
  std::vector<std::string> names_, others_;
  bool records_order_ = true;
};

}  // namespace opbench::numerics
