#pragma once

#include <string>
#include <string_view>

namespace opbench::spec {

/// A file's bytes; "-" is standard input. It stops reading just past the size limit. Throws InputError.
std::string read_config_file(const std::string& path);

/// Throws an InputError that says what the text is, if it is a result file, a trace, or no text at all.
void refuse_other_kinds(std::string_view text, const std::string& name);

}  // namespace opbench::spec
