#pragma once

namespace opbench::worker {

/// From now on a call's outputs get the memory that the last call's had, and cost no page faults.
void retain_freed_memory();

}  // namespace opbench::worker
