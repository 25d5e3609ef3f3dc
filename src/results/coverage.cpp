#include "results/coverage.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace opbench::results {
namespace {

long shard_count(const std::string& name) {
  return std::strtol(name.substr(name.find('/') + 1).c_str(), nullptr, 10);
}

}  // namespace

void Coverage::begin(const Header& header, const std::string& file) {
  shard_ = &shards_[header.options.shard];
  part_ = &shard_->parts[file];
  part_->cases = header.options.cases;
  part_->repeats = header.options.repeat;
  part_->sweep_hash = header.options.sweep_hash.value_or("");
}

void Coverage::count(const Row& row) {
  shard_->rows.insert(identity(row));
  part_->rows.insert(identity(row));
}

int Coverage::repeats() const {
  int fewest = std::numeric_limits<int>::max();
  for (const auto& [name, shard] : shards_)
    for (const auto& [file, part] : shard.parts) fewest = std::min(fewest, part.repeats);
  return fewest;
}

std::set<std::string> Coverage::unfinished() const {
  std::set<std::string> files;
  for (const auto& [name, shard] : shards_)
    for (const auto& [file, part] : shard.parts)
      if (std::ssize(part.rows) < part.planned()) files.insert(file);
  return files;
}

bool Coverage::mixes_sweeps() const {
  std::map<std::pair<std::string, long>, std::set<std::string>> shards_of_sweep;
  for (const auto& [name, shard] : shards_)
    for (const auto& [file, part] : shard.parts)
      if (!part.sweep_hash.empty()) shards_of_sweep[{part.sweep_hash, shard_count(name)}].insert(name);
  return std::ranges::any_of(shards_of_sweep,
                             [](const auto& sweep) { return std::ssize(sweep.second) < sweep.first.second; });
}

std::vector<std::string> Coverage::gaps() const {
  std::vector<std::string> gaps;
  std::set<long> counts;
  for (const auto& [name, shard] : shards_) {
    counts.insert(shard_count(name));
    std::int64_t planned = 0;
    for (const auto& [file, part] : shard.parts) planned = std::max(planned, part.planned());
    if (const auto lacking = planned - std::ssize(shard.rows); lacking > 0) {
      gaps.push_back(fmt::format("{}{} of the {} rows of shard {}", shard.parts.size() > 1 ? "at least " : "",
                                 lacking, planned, name));
    }
  }
  constexpr long most_shards = 1'000'000;
  for (const long count : counts)
    for (long index = 0; index < std::min(count, most_shards); ++index)
      if (const auto name = fmt::format("{}/{}", index, count); !shards_.contains(name))
        gaps.push_back("all of shard " + name);
  return gaps;
}

}  // namespace opbench::results
