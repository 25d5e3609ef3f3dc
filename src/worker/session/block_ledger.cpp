#include "worker/session/block_ledger.h"

#include <algorithm>
#include <utility>

namespace opbench::worker {

std::size_t BlockLedger::add(Block block) {
  const std::lock_guard lock(mutex_);
  if (unused_numbers_.empty()) {
    by_number_.push_back({.living = block});
    return by_number_.size() - 1;
  }
  const std::size_t lowest = unused_numbers_.top();
  unused_numbers_.pop();
  by_number_[lowest].living = block;
  return lowest;
}

void BlockLedger::remove(std::size_t number) {
  const std::lock_guard lock(mutex_);
  unused_numbers_.push(number);
  Entry& entry = by_number_[number];
  const Block freed = std::exchange(entry.living, {});
  if (freed.size() >= entry.largest_freed.size()) entry.largest_freed = freed;
}

std::vector<BlockLedger::Block> BlockLedger::take_recent() {
  const std::lock_guard lock(mutex_);
  std::vector<Block> recent;
  for (Entry& entry : by_number_) {
    for (const Block block : {entry.living, std::exchange(entry.largest_freed, {})})
      if (!block.empty()) recent.push_back(block);
  }
  return recent;
}

void BlockLedger::forget() {
  const std::lock_guard lock(mutex_);
  std::ranges::fill(by_number_, Entry());
}

}  // namespace opbench::worker
