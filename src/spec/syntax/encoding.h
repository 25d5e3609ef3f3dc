#pragma once

#include <string>
#include <string_view>

namespace opbench::spec {

/// The text of a file in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, as UTF-8. A file that is
/// none of these is read as Latin-1.
std::string to_utf8(std::string_view bytes);

}  // namespace opbench::spec
