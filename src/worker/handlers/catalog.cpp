#include "protocol/catalog.h"

#include "ops/browse/config_template.h"
#include "ops/browse/listing.h"
#include "worker/handlers/handlers.h"

namespace opbench::worker {

void serve_catalog(Handlers& handlers) {
  handlers.on<protocol::ListOperators>(
      [](const protocol::ListOperators& request, Session&) { return ops::list_operators(request.pattern); });
  handlers.on<protocol::MakeTemplate>(
      [](const protocol::MakeTemplate& request, Session&) { return ops::config_template(request.op_name); });
}

}  // namespace opbench::worker
