#pragma once

#include <functional>
#include <optional>
#include <string>

#include "trace/read/unpack.h"

namespace opbench::trace {

/// Is given an entry's path, which is empty for anything but a plain file, and its bytes.
using VisitEntry = std::function<void(const std::optional<std::string>&, const Blocks&)>;

/// Visits the entries of a tar or zip archive. A file that is only compressed is one entry with no path.
void for_each_entry(const Member& packed, const VisitEntry& visit);

}  // namespace opbench::trace
