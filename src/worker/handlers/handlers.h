#pragma once

#include <functional>
#include <map>
#include <string>

#include "protocol/requests.h"
#include "worker/session/session.h"

namespace opbench::worker {

/// The function that answers each kind of request. An exception becomes a protocol::Failure.
class Handlers {
 public:
  /// `handler` takes (const Request&, Session&) and gives a Request::Reply. It lives as long as the session,
  /// so it may hold state between requests.
  template <typename Request, typename Handler>
  void on(Handler handler) {
    by_kind_[Request::kind] = [handler = std::move(handler)](const Json& request, Session& session) mutable {
      return Json(handler(request.get<Request>(), session));
    };
  }

  Json answer(const std::string& kind, const Json& request, Session& session) const;

 private:
  std::map<std::string, std::function<Json(const Json&, Session&)>> by_kind_;
};

// Each adds the handlers of one feature.
void serve_hello(Handlers& handlers);
void serve_measure(Handlers& handlers);
void serve_self_test(Handlers& handlers);
void serve_turns(Handlers& handlers);
void serve_catalog(Handlers& handlers);
void serve_capture(Handlers& handlers);
void serve_check(Handlers& handlers);
void serve_replay(Handlers& handlers);

}  // namespace opbench::worker
