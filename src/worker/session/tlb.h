#pragma once

#include <cstddef>
#include <span>

// For processes that take turns on the same cores, and so share their TLBs.
//
// A process's entries stay in the TLB while another runs, and the processor is slow to replace them. Where
// the tensors of two processes do not fit together, each gets only a part of the TLB, and the parts are
// unequal. On a Zen 5 guest a GELU of 4 MB took half as long again as it did alone, and needed eight
// calls to win most of that back. So a process empties its part when its turn ends, and refills it before its
// next call.
namespace opbench::worker {

/// Drops this process's entries, on x86. Elsewhere it may drop none that matter.
void flush_own_tlb_entries();

/// Loads the entries for `memory`, which need not be mapped. That brings one line of each page into the
/// cache.
void load_tlb_entries(std::span<const std::byte> memory);

}  // namespace opbench::worker
