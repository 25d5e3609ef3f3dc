#include "numerics/dumps/blocks.h"

#include <algorithm>
#include <numeric>

namespace opbench::numerics {
namespace {

/// Elements in a block: the aim, which keeps two buffers in the cache, and the limit.
constexpr double aimed_elements = 1 << 16;
constexpr double most_elements = 1 << 22;

double volume(const Extent& extent) {
  return std::accumulate(extent.begin(), extent.end(), 1.0, std::multiplies<>());
}

Extent block_size_for(const Extent& shape, Extent size) {
  for (std::size_t d = 0; d < shape.size(); ++d) size[d] = std::min(size[d], shape[d]);
  for (std::uint64_t& side : size) {
    while (side > 1 && volume(size) > most_elements) side = (side + 1) / 2;
  }
  for (std::size_t d = shape.size(); d-- > 0;) {
    const auto times = static_cast<std::uint64_t>(std::max(1.0, aimed_elements / volume(size)));
    size[d] = std::min(size[d] * times, shape[d]);
    if (size[d] < shape[d]) break;
  }
  return size;
}

/// Moves `start` to the next block. False after the last.
bool advance(Extent& start, const Extent& size, const Extent& shape) {
  for (std::size_t d = shape.size(); d-- > 0;) {
    start[d] += size[d];
    if (start[d] < shape[d]) return true;
    start[d] = 0;
  }
  return false;
}

}  // namespace

void for_each_block(const Extent& shape, Extent chunk, const std::function<void(const Block&)>& visit) {
  if (volume(shape) == 0) return;
  const Extent size = block_size_for(shape, std::move(chunk));
  Block block{Extent(shape.size()), Extent(shape.size())};
  do {
    for (std::size_t d = 0; d < shape.size(); ++d)
      block.count[d] = std::min(size[d], shape[d] - block.start[d]);
    block.elements = static_cast<std::size_t>(volume(block.count));
    visit(block);
  } while (advance(block.start, size, shape));
}

}  // namespace opbench::numerics
