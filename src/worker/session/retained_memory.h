#pragma once

#include <cstdint>

#include "worker/session/block_ledger.h"

namespace opbench::worker {

/// From now on a call's outputs get the memory that the last call's had, and cost no page faults.
void retain_freed_memory();
/// Whether tensors come from the allocator that does so. What follows holds only then.
bool retains_tensors();

/// From now on, retained tensors begin at a random place in their page. An output would otherwise lie right
/// behind its input, a few cache lines further into a page. There the processor takes each store for one to
/// the address that it is about to load ("4K aliasing"), which costs up to a tenth, by the luck of the pages.
/// Processes with one seed give like tensors the same places, so that the luck of those cancels between them.
void scatter_tensors(std::uint64_t seed);

/// Knows where they lie. A call's outputs and temporaries will lie where the last call's did.
BlockLedger& scattered_tensors();

}  // namespace opbench::worker
