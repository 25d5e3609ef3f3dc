#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace opbench::numerics {

using Extent = std::vector<std::uint64_t>;

/// A box within a tensor.
struct Block {
  Extent start, count;
  std::size_t elements = 0;
};

/// Covers `shape` with blocks of a few million elements at most. They hold whole chunks where that limit
/// allows, so that each is decompressed once. With a chunk of ones they follow in row-major order.
void for_each_block(const Extent& shape, Extent chunk, const std::function<void(const Block&)>& visit);

}  // namespace opbench::numerics
