#include "worker/session/retained_memory.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <malloc.h>

#include <cstddef>
#include <cstdlib>
#include <optional>

#include "runtime/inputs/random.h"

namespace opbench::worker {
namespace {

constexpr std::size_t page = 4096;
std::optional<std::uint64_t> scatter_seed;

/// Never destroyed, since static tensors are freed as the process exits.
BlockLedger& scattered_blocks = *new BlockLedger;

/// Stands just before a tensor's data.
struct BlockHeader {
  void* block;
  std::size_t number;  ///< 0 if it is not scattered.
};
static_assert(sizeof(BlockHeader) <= alignof(std::max_align_t), "the least gap must hold it");

/// From a block's start to its data.
std::size_t gap_in(const BlockHeader& header) {
  const auto address = reinterpret_cast<std::uintptr_t>(header.block);
  if (header.number == 0) return c10::gAlignment - address % c10::gAlignment;
  const std::uint64_t line = inputs::Random(*scatter_seed, header.number).next() * c10::gAlignment;
  return page - (address - line) % page;
}

/// libtorch's allocator, but for how it aligns large blocks. posix_memalign asks for more than it keeps, so a
/// freed block is too small for the next request of its own size, and the first ten or so calls would each be
/// given fresh pages. Here such a block comes from malloc.
class ReusingAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    if (bytes == 0) return {nullptr, nullptr, release, c10::kCPU};
    constexpr std::size_t alignment = c10::gAlignment, large = page;
    const bool scatters = scatter_seed && bytes >= large;
    void* block = nullptr;
    if (bytes < large)
      std::ignore = posix_memalign(&block, alignment, bytes + alignment);
    else if (bytes <= PTRDIFF_MAX)
      block = std::malloc(bytes + (scatters ? page : alignment));
    TORCH_CHECK_WITH(OutOfMemoryError, block, "out of memory: could not allocate ", bytes,
                     " bytes on the CPU");
    const BlockHeader header{
        .block = block,
        .number = scatters ? scattered_blocks.add({static_cast<std::byte*>(block), bytes + page}) : 0};
    void* const data = static_cast<char*>(block) + gap_in(header);
    static_cast<BlockHeader*>(data)[-1] = header;
    c10::profiledCPUMemoryReporter().New(data, bytes);
    return {data, data, release, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static void release(void* data) {
    if (!data) return;
    c10::profiledCPUMemoryReporter().Delete(data);
    const BlockHeader header = static_cast<BlockHeader*>(data)[-1];
    if (header.number != 0) scattered_blocks.remove(header.number);
    std::free(header.block);
  }
};

}  // namespace

void scatter_tensors(std::uint64_t seed) { scatter_seed = seed; }

BlockLedger& scattered_tensors() { return scattered_blocks; }

bool retains_tensors() { return dynamic_cast<ReusingAllocator*>(c10::GetCPUAllocator()) != nullptr; }

void retain_freed_memory() {
  // glibc would map each large block by itself, and give it back to the kernel when it is freed.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  // Huge pages are a feature of libtorch's own allocator, and whoever asks for them means to time them.
  if (!std::getenv("THP_MEM_ALLOC_ENABLE")) c10::SetCPUAllocator(new ReusingAllocator);
}

}  // namespace opbench::worker
