#pragma once

#include <optional>
#include <string>

#include "numerics/errors/evaluation.h"

namespace opbench::numerics {

/// One input of a case, and how a call is made on it.
struct Trial {
  protocol::Settings settings;  ///< Their seed, draw and distribution are the input.
  bool after_another_call = false;
  std::optional<std::uint64_t> excerpt;

  /// "normal values, draw 0".
  std::string describe() const {
    return text::concat(name_of(settings.distribution), " values, draw ", settings.draw.value_or(0));
  }
};

/// A case in the process that runs it.
struct CaseInWorker {
  client::Worker& worker;
  const spec::Case& c;

  /// Throws as Worker::ask does.
  Evaluated run(const Trial& trial, std::optional<protocol::Reference> reference = {}) const {
    return evaluate(worker, {.subject = c,
                             .settings = trial.settings,
                             .reference = std::move(reference),
                             .after_another_call = trial.after_another_call,
                             .excerpt = trial.excerpt});
  }
};

/// Whether a request failed for want of disk space, which is no fault of the case.
inline bool lacked_room(const client::RequestError& error) {
  return std::string_view(error.what()).find(protocol::no_room) != std::string_view::npos;
}

}  // namespace opbench::numerics
