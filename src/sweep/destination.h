#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>

#include "sweep/follow_up.h"

namespace opbench::sweep {

/// The file that a run writes. Throws InputError.
std::filesystem::path file_for(const Destination& destination);

results::Existing existing_results(const Destination& destination);

struct FinishedRow {
  bool failure = false, mismatch = false;
  std::int64_t count = 0;  ///< The case's weight, or 0 if it had none.
};

/// The rows that need no second run, by identity.
using Finished = std::unordered_map<std::string, FinishedRow>;

/// Checks that a run with `header` can add to the file, and on a resume gives what is finished there. Throws
/// InputError.
Finished finished_rows(const std::filesystem::path& file, const Destination& destination,
                       const results::Header& header, const Chosen& chosen, const FollowUps& follow_ups);

}  // namespace opbench::sweep
