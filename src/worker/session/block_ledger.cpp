#include "worker/session/block_ledger.h"

#include <algorithm>

namespace opbench::worker {

std::size_t BlockLedger::add(Block block) {
  const std::lock_guard lock(mutex_);
  if (unused_numbers_.empty()) {
    by_number_.push_back(block);
    return by_number_.size() - 1;
  }
  const std::size_t lowest = unused_numbers_.top();
  unused_numbers_.pop();
  by_number_[lowest] = block;
  return lowest;
}

void BlockLedger::remove(std::size_t number) {
  // This runs inside timed calls. One that has more temporaries takes so long that the rest do not matter.
  constexpr std::size_t most_remembered = 32;
  const std::lock_guard lock(mutex_);
  unused_numbers_.push(number);
  const Block block = by_number_[number];
  const auto covers_it = [&](Block known) {
    return known.data() <= block.data() && block.data() + block.size() <= known.data() + known.size();
  };
  if (freed_.size() < most_remembered && std::ranges::none_of(freed_, covers_it)) freed_.push_back(block);
}

std::vector<BlockLedger::Block> BlockLedger::take_freed() {
  const std::lock_guard lock(mutex_);
  // A copy, so that `freed_` keeps its room and `remove` need not allocate.
  std::vector<Block> freed = freed_;
  freed_.clear();
  return freed;
}

}  // namespace opbench::worker
