#include "worker/server.h"

#include <c10/util/Exception.h>

#include "ops/hosted/object.h"

namespace opbench::worker {

Server::Server() {
  for (const auto serve : {serve_hello, serve_measure, serve_self_test, serve_turns, serve_catalog,
                           serve_capture, serve_check, serve_replay})
    serve(handlers_);
}

Json Server::answer(const std::string& line) {
  Json request, answer = Json::object();
  try {
    request = Json::parse(line);
    answer["reply"] =
        handlers_.answer(request.at("kind").get<std::string>(), request.at("request"), session_);
  } catch (const std::exception& error) {
    const auto raised = hosted::take_raised_error();
    answer["failure"] = failure_of(raised ? *raised : error, request);
  }
  return answer;
}

protocol::Failure Server::failure_of(const std::exception& error, const Json& request) {
  const auto* const from_libtorch = dynamic_cast<const c10::Error*>(&error);
  const std::string_view message = from_libtorch ? from_libtorch->what_without_backtrace() : error.what();
  // A capture that failed leaves libtorch's allocator and generators believing that it goes on.
  const Json::json_pointer graphed("/request/settings/cuda_graph");
  return {.message = std::string(text::trim(message)),
          .bad_input = dynamic_cast<const InputError*>(&error) != nullptr,
          .fatal = !session_.device || !session_.device->responds() ||
                   (request.contains(graphed) && request[graphed] == true)};
}

}  // namespace opbench::worker
