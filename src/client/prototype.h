#pragma once

#include <memory>

#include "os/process.h"
#include "protocol/channel.h"

namespace opbench::client {

struct WorkerOptions;

/// A worker that has loaded its libraries and does nothing but fork (worker/copies.h). A copy starts in
/// milliseconds, where loading libtorch takes a third of a second and importing torch two.
///
/// Every copy has the prototype's code and stack addresses. So copies of one prototype compare fairly with
/// each other, but they do not show how separately started processes vary.
class Prototype {
 public:
  /// Throws as WorkerOptions::command does, and std::system_error.
  explicit Prototype(const WorkerOptions& options);

  /// A process that serves on `channel`, as if just started. Null where this worker makes no copies, as one
  /// of an older release or in a container does not. Throws os::Interrupted.
  std::unique_ptr<os::Process> copy(const os::Descriptor& channel);
  /// False once a copy has been refused.
  bool makes_copies() const { return process_.has_value(); }

 private:
  std::optional<pid_t> ask_for_copy(const os::Descriptor& channel, const os::Descriptor& output);

  protocol::Channel requests_{os::Descriptor()};
  std::optional<os::Process> process_;
};

}  // namespace opbench::client
