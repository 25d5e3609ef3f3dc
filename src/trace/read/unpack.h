#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "trace/read/json_reader.h"

namespace opbench::trace {

/// One file, inflated as it is read.
struct Member {
  std::string name;     ///< "PATH", or "ARCHIVE/PATH".
  bool listed = false;  ///< Found in a folder or an archive, where other files may lie beside the traces.
  Blocks blocks;
};

/// Visits the file at `path`, or the JSON files in the folder or archive there, compressed or not.
/// A file may inflate to `max_bytes`. The default is 200 times its size, at least 256 MiB and at most 16 GiB.
void unpack(const std::string& path, std::optional<std::int64_t> max_bytes,
            const std::function<void(const Member&)>& visit);

}  // namespace opbench::trace
