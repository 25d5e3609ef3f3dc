#pragma once

#include <string>

#include "worker/handlers/handlers.h"

namespace opbench::worker {

/// Answers request lines, with {"reply": …} or {"failure": …}.
class Server {
 public:
  Server();
  Json answer(const std::string& line);

 private:
  protocol::Failure failure_of(const std::exception& error, const Json& request);

  // What handlers hold must go before the device does.
  Session session_;
  Handlers handlers_;
};

}  // namespace opbench::worker
