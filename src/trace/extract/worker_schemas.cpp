#include "trace/extract/worker_schemas.h"

#include "protocol/catalog.h"

namespace opbench::trace {

SchemaSource schemas_of_worker(client::WorkerOptions options) {
  return [options = std::move(options)] {
    std::vector<std::string> schemas;
    // Only the dispatcher's names have a namespace.
    for (protocol::OperatorEntry& entry : client::Worker(options).ask(protocol::ListOperators{"::"}))
      schemas.push_back(std::move(entry.schema));
    return schemas;
  };
}

}  // namespace opbench::trace
