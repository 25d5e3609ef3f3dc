#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <queue>
#include <span>
#include <vector>

namespace opbench::worker {

/// Numbers the blocks of an allocator, and remembers where they lay. Any thread may use it.
class BlockLedger {
 public:
  using Block = std::span<const std::byte>;

  /// The lowest number, from 1, that no living block has. So an output gets the same one in every call, and
  /// in every process that has made the same tensors, even if their sizes and addresses differ.
  std::size_t add(Block block);
  void remove(std::size_t number);

  /// The living blocks, and for each number the largest that was removed since this was last asked.
  std::vector<Block> take_recent();
  /// Leaves all blocks so far out of that. The living ones keep their numbers.
  void forget();

 private:
  struct Entry {
    Block living, largest_freed;
  };

  std::mutex mutex_;
  std::vector<Entry> by_number_{Entry()};
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> unused_numbers_;
};

}  // namespace opbench::worker
