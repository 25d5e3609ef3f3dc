#pragma once

#include <string>

namespace opbench::spec {

/// A file's bytes; "-" is standard input. It stops reading just past the size limit. Throws InputError.
std::string read_config_file(const std::string& path);

}  // namespace opbench::spec
