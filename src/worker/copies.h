#pragma once

#include <functional>

namespace opbench::worker {

/// Makes this process the prototype of client/prototype.h, until its requests end. A request is two
/// descriptors, which become a copy's channel and its output, and the reply is the copy's process id. The
/// copy runs `serve` and exits with what that returns.
///
/// A prototype is never greeted. So it has opened no device, started no thread pool and loaded none of the
/// user's code, none of which a fork could carry.
int serve_copies(const std::function<int()>& serve);

}  // namespace opbench::worker
