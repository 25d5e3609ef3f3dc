#pragma once

#include <map>
#include <string>
#include <vector>

#include "protocol/capture.h"
#include "worker/session/session.h"

namespace opbench::capture {

/// Makes one call of each pass, and notes the native stack as each of its operators begins.
std::map<std::string, std::vector<protocol::NativeStack>> native_stacks(protocol::Calls calls,
                                                                        worker::Session& session);

}  // namespace opbench::capture
