#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/json.h"

namespace opbench::spec {

/// A config's JSON, and where each value stood. Its values must not move, since faults point at them.
struct Document {
  std::string name;  ///< Stands for the file in errors.
  Json root;         ///< Unlike any other object, it may repeat a key.
  std::vector<std::uint32_t>
      lines;  ///< One for each value, parents before children. Empty if it came from no text.

  /// "FILE:LINE: PATH" for each of `values`, in one walk.
  std::vector<std::string> locate(const std::vector<const Json*>& values) const;
  /// "FILE:LINE: PATH: MESSAGE".
  std::string explain(const Json* value, const std::string& message) const;
};

/// Reads JSON with comments, trailing commas, and Python's NaN and Infinity. nlohmann/json takes none of the
/// last three, drops repeated keys and keeps no lines. Throws InputError.
Document parse_document(std::string_view text, const std::string& name);

/// Indented, but with each argument and each short list on one line, as people write configs.
std::string config_text(const Json& value, const std::string& indent = "");

}  // namespace opbench::spec
