#include "worker/handlers/handlers.h"

namespace opbench::worker {

Json Handlers::answer(const std::string& kind, const Json& request, Session& session) const {
  const auto handler = by_kind_.find(kind);
  if (handler == by_kind_.end())
    throw InputError("this worker knows no request \"" + kind +
                     "\". Build it from the same source as opbench");
  if (!session.device && kind != protocol::Hello::kind) throw InputError("the first request must be a hello");
  return handler->second(request, session);
}

}  // namespace opbench::worker
