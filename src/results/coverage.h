#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "results/records.h"

namespace opbench::results {

/// Sets the rows of some files against what their headers planned. Of a file's runs of one shard, the last
/// counts.
class Coverage {
 public:
  void begin(const Header& header, const std::string& file);
  /// A row under the last header.
  void count(const Row& row);

  /// The fewest that any file planned.
  int repeats() const;
  /// The files that stop short, though others may hold the rest.
  std::set<std::string> unfinished() const;
  /// Whether some sweep has only part of its shards here, though another's may stand in their places.
  bool mixes_sweeps() const;
  /// What is missing for certain.
  std::vector<std::string> gaps() const;

 private:
  struct Part {
    std::int64_t cases = 0;
    int repeats = 1;
    std::string sweep_hash;
    std::unordered_set<std::string> rows;
    std::int64_t planned() const { return cases * repeats; }
  };
  struct ShardRows {
    std::map<std::string, Part> parts;  ///< By file.
    std::unordered_set<std::string> rows;
  };
  std::map<std::string, ShardRows> shards_;
  ShardRows* shard_ = nullptr;
  Part* part_ = nullptr;
};

}  // namespace opbench::results
