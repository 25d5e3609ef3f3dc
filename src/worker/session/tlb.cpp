#include "worker/session/tlb.h"

#include <sys/mman.h>

#include "os/descriptor.h"

namespace opbench::worker {
namespace {

constexpr std::size_t smallest_page = 4096;

}  // namespace

// Programs have no instruction for this. But when Linux takes pages away from a range of over 33 of them, it
// flushes all of the process's entries, and not theirs one by one (tlb_single_page_flush_ceiling).
void flush_own_tlb_entries() {
  constexpr std::size_t bytes = 64 * smallest_page;
  static void* const range = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (range == MAP_FAILED) os::throw_errno("mmap");
  // Reading maps the kernel's page of zeros at both ends.
  for (const std::size_t end : {std::size_t{0}, bytes - 1})
    static_cast<void>(+static_cast<volatile char*>(range)[end]);
  madvise(range, bytes, MADV_DONTNEED);
}

void load_tlb_entries(std::span<const std::byte> memory) {
  for (std::size_t at = 0; at < memory.size(); at += smallest_page)
    __builtin_prefetch(memory.data() + at, 0, 0);
}

}  // namespace opbench::worker
