#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "protocol/requests.h"
#include "results/records.h"
#include "text/units.h"

namespace opbench::client {

class Prototype;

struct WorkerOptions {
  /// Empty: the opbench-worker beside this program, or the one for `python`. A socket is a worker that is
  /// running already, such as the Python process that called opbench.compare.
  std::filesystem::path program;
  std::vector<std::string> environment;  ///< "NAME=VALUE" entries.
  protocol::WorkerSetup setup;
  std::optional<double> timeout;  ///< Seconds that one request may take.
  std::filesystem::path python;   ///< The interpreter whose PyTorch is wanted. Empty: the default one.
  bool hosted = false;            ///< Some case needs Python. See sweep::worker_for.
  /// Where there is one, each process is a copy of it. It must have the same command and environment.
  std::shared_ptr<Prototype> prototype;

  /// The words that start the worker, to which its arguments are added. The first call for a PyTorch may
  /// build its worker, which takes minutes. Throws InputError if there is none, and os::Interrupted.
  std::vector<std::string> command() const;
  /// `environment`, and what the setup needs there.
  std::vector<std::string> full_environment() const;
};

/// A request that the worker refused, died of or did not answer in time.
struct RequestError : std::runtime_error {
  RequestError(results::Status status, const std::string& message) : runtime_error(message), status(status) {}
  results::Status status;  ///< failed, crashed or timeout.
};

/// A worker process. One that is lost is replaced at the next request.
class Worker {
 public:
  /// Starts it. Throws InputError, here and from later requests, if it cannot start.
  explicit Worker(WorkerOptions options);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Sleeps until the reply. Throws RequestError and os::Interrupted.
  template <typename Request>
  typename Request::Reply ask(const Request& request) {
    post(request);
    return reply_to(request);
  }

  /// The two halves of `ask`, between which another worker can be set to work.
  template <typename Request>
  void post(const Request& request) {
    send(protocol::request_line(request));
  }
  template <typename Request>
  typename Request::Reply reply_to(const Request& request) {
    // The time-out is a case's, and checking a config is no case.
    const bool limited = !std::is_same_v<Request, protocol::Resolve>;
    std::string subject;
    if constexpr (requires { request.subject; }) subject = results::full_id(request.subject);
    if constexpr (requires { request.calls.subject; }) subject = results::full_id(request.calls.subject);
    if constexpr (requires { request.subject; }) case_threads_ = request.subject.settings.threads;
    auto reply = receive(limited, subject).template get<typename Request::Reply>();
    if constexpr (std::is_same_v<typename Request::Reply, protocol::Measurement>)
      name_oversubscription(reply);
    return reply;
  }

  /// Lets the process exit and awaits it. The next request gets a fresh one.
  void stop();
  /// Lets the process exit and begins a fresh one. `start` must follow, and awaits both, so that several
  /// workers can exit and load together.
  void replace();
  /// Returns when a process is ready for requests.
  void start();
  /// Keeps the process from running until its next request.
  void pause();
  /// Confines the process, if there is one, to other CPUs than its setup gave it.
  void move_to(const std::vector<int>& cpus);
  /// False if the code that it runs has chosen other CPUs for some thread.
  bool keeps_its_pin() const;

  const protocol::WorkerInfo& info() const { return info_; }
  const WorkerOptions& options() const { return options_; }
  /// Counts the processes started so far. When it changes, what the last one held is gone.
  int generation() const { return generation_; }

 private:
  class Connection;
  void send(const std::string& line);
  Json receive(bool limited, const std::string& subject);
  /// The worker sees only that its threads wait for a CPU, and would blame other programs.
  void name_oversubscription(protocol::Measurement& measurement) const;

  WorkerOptions options_;
  protocol::WorkerInfo info_;
  int generation_ = 0;
  std::optional<int> case_threads_;  ///< The setting of the last case that it was given.
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<Connection> busy_;     ///< Takes the place of `connection_` until its reply has been read.
  std::unique_ptr<Connection> loading_;  ///< Begun by `replace`, and not yet greeted.
};

}  // namespace opbench::client
