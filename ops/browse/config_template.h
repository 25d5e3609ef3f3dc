#pragma once

#include <string>

#include "protocol/catalog.h"

namespace opbench::ops {

/// A config to start from. A schema gives no shapes, so a few small ones are tried until one runs. Throws
/// InputError for an unknown operator.
protocol::ConfigTemplate config_template(const std::string& op_name);

}  // namespace opbench::ops
