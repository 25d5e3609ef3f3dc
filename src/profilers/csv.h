#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opbench::profilers {

/// A tool's table. Columns are found by name, since they move between versions.
class Csv {
 public:
  using Row = std::vector<std::string>;

  /// Takes rocprofv3's unescaped quotes, CRLF, short rows and blank lines.
  explicit Csv(std::string_view text);
  /// A missing file is an empty table: tools write none when they have no rows.
  static Csv read(const std::filesystem::path& file);

  Row header;
  std::vector<Row> rows;

  bool has(std::string_view column) const;
  /// Both throw std::runtime_error if there is no such column, or no number in it.
  const std::string& text(const Row& row, std::string_view column) const;
  std::int64_t integer(const Row& row, std::string_view column) const;
};

std::optional<double> real_in(std::string_view text);

/// Empty if it cannot be read.
std::string contents_of(const std::filesystem::path& file);

/// The files at any depth under `folder` whose names end so, sorted.
std::vector<std::filesystem::path> files_ending(const std::filesystem::path& folder, std::string_view ending);

/// The first such file, of the first ending that any has. Empty if there is none.
std::filesystem::path first_ending(const std::filesystem::path& folder,
                                   const std::vector<std::string>& endings);

}  // namespace opbench::profilers
