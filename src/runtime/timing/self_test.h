#pragma once

#include <vector>

#include "protocol/self_test.h"
#include "runtime/device/device.h"

namespace opbench::timing {

/// Times work whose answer is known, through the same code as any case.
std::vector<protocol::Finding> self_test(device::Device& device);

}  // namespace opbench::timing
