#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <filesystem>
#include <vector>

namespace opbench::inputs {

/// A file in NumPy's .npy format, versions 1 to 3.
class NpyFile {
 public:
  /// Reads only the header. Throws InputError if the file is not a whole array of numbers.
  explicit NpyFile(std::filesystem::path path);

  const std::vector<std::int64_t>& shape() const { return shape_; }
  at::Tensor read() const;

 private:
  void parse_header(const std::string& header);
  [[noreturn]] void refuse(const std::string& why) const;

  std::filesystem::path path_;
  std::vector<std::int64_t> shape_;
  c10::ScalarType dtype_ = c10::kFloat;
  bool swapped_ = false;
  bool column_major_ = false;
  std::streamoff data_start_ = 0;
};

}  // namespace opbench::inputs
