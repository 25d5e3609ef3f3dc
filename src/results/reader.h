#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "results/records.h"

// Reads opbench's result files and PARAM's. A torn last line is dropped with a warning; any other damage is
// an InputError with the line's number.
namespace opbench::results {

struct Visitor {
  std::function<void(const std::shared_ptr<const Header>&)> header;
  std::function<void(Row)> row;
  std::function<void(Json)> other;  ///< finish_time, file names, a profiler's findings.
  bool quiet = false;               ///< For a second reading, which would repeat the warnings of the first.
};

/// Visits every line in order, in constant memory. Any of the visitor's functions may be empty.
void scan(const std::filesystem::path& path, const Visitor& visitor);

struct File {
  std::vector<std::shared_ptr<const Header>> headers;
  std::vector<Row> rows;  ///< For each key and repeat the last, in the place of the first.
  std::vector<Json> others;
};

File read(const std::filesystem::path& path);

}  // namespace opbench::results
