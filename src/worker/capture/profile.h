#pragma once

#include "protocol/capture.h"
#include "worker/session/session.h"

namespace opbench::capture {

protocol::Profile::Reply profile(const protocol::Profile& request, worker::Session& session);

}  // namespace opbench::capture
