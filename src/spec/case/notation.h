#pragma once

#include <string>

#include "spec/case/argument.h"

namespace opbench::spec {

/// The text that a key is the hash of. docs/configs.md defines it; stored results depend on every character.
std::string canonical_text(const std::string& op_name, const Call& build, const Call& input);

}  // namespace opbench::spec
