#include "client/worker.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <set>

#include "client/prototype.h"
#include "os/affinity.h"
#include "os/control_group.h"
#include "os/host.h"
#include "os/interrupt.h"
#include "os/process.h"
#include "protocol/channel.h"
#include "protocol/version.h"
#include "text/plural.h"

namespace opbench::client {
namespace {

using results::Status;

constexpr Seconds first_notice{10};

std::unique_ptr<os::Process> start_process(const WorkerOptions& options, const os::Descriptor& channel) {
  if (auto copy = options.prototype ? options.prototype->copy(channel) : nullptr) return copy;
  os::Command command{.argv = options.command(), .environment = options.full_environment()};
  command.argv.emplace_back("--serve");
  return std::make_unique<os::Process>(command, channel);
}

os::Descriptor connect_to(const std::string& path) {
  os::Descriptor ours(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (!ours || connect(ours.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    os::throw_errno("connect");
  return ours;
}

}  // namespace

/// One process, and the end of what it printed.
class Worker::Connection {
 public:
  explicit Connection(const WorkerOptions& options) {
    if (std::error_code absent; is_socket(options.program, absent)) {
      channel_ = protocol::Channel(connect_to(options.program));
      return;
    }
    auto [ours, theirs] = os::socket_pair();
    process_ = start_process(options, theirs);
    channel_ = protocol::Channel(std::move(ours));
  }

  void send(const std::string& line) {
    printed_.clear();
    channel_.send(line);
    set_paused(false);
  }

  /// Throws RequestError if the process is lost. The log names the `subject` of a request that takes long.
  Json receive(std::optional<Seconds> limit, const std::string& subject = {}) {
    os::Deadline deadline(limit);
    const auto began = std::chrono::steady_clock::now();
    Seconds next_notice = subject.empty() ? Seconds::max() : first_notice;
    while (true) {
      if (const auto reply = channel_.take_line()) return Json::parse(*reply);
      if (deadline.has_passed()) {
        throw RequestError(Status::timeout,
                           with_last_words(fmt::format("no result within --timeout, {} s", limit->count())));
      }
      const Seconds waited = std::chrono::steady_clock::now() - began;
      if (waited >= next_notice) {
        spdlog::info("{} is still running after {:.0f} s", subject, waited.count());
        next_notice = 3 * waited;
      }
      const auto ready = os::wait_readable({process_ ? process_->output() : -1, channel_.descriptor()},
                                           std::min(deadline.next_wait(), next_notice - waited));
      if (!ready) continue;
      if (*ready == 0) {
        std::string text;
        process_->read_output(text);
        pass_on(text);
      } else if (!channel_.fill()) {
        throw RequestError(Status::crashed, with_last_words(cause_of_death()));
      }
    }
  }

  /// A worker exits when its requests end. A profiler that it runs under may take long to save its buffers.
  void dismiss() {
    shutdown(channel_.descriptor(), SHUT_WR);
    set_paused(false);
  }
  void await_exit() {
    dismiss();
    await(std::chrono::minutes(2));
  }

  void set_paused(bool paused) {
    if (std::exchange(paused_, paused) != paused && process_) process_->signal(paused ? SIGSTOP : SIGCONT);
  }

  void move_to(const std::vector<int>& cpus) {
    if (process_) os::move_process(process_->id(), cpus);
  }

  bool is_confined_to(const std::vector<int>& cpus) const {
    return !process_ || os::is_confined_to(process_->id(), cpus);
  }

  bool was_killed() const { return killed_; }

 private:
  std::optional<os::Ending> await(Seconds patience) {
    if (!process_) return std::nullopt;
    std::string text;
    const auto ending = process_->wait(text, os::Deadline(patience));
    pass_on(text);
    return ending;
  }

  std::string cause_of_death() {
    const auto ending = await(std::chrono::seconds(30));
    if (!ending) return "the worker closed its connection";
    // A scheduler signals all of a job's processes, in any order. Then the case is not at fault.
    if (ending->signal == SIGTERM || ending->signal == SIGINT) os::check_interrupt(std::chrono::seconds(1));
    killed_ = ending->signal == SIGKILL;
    return "the worker " + ending->describe() + (killed_ ? ", perhaps for lack of memory" : "");
  }

  void pass_on(const std::string& text) {
    if (spdlog::should_log(spdlog::level::warn)) std::fwrite(text.data(), 1, text.size(), stderr);
    constexpr std::size_t kept = 2000;
    printed_ += text;
    if (printed_.size() > kept) printed_.erase(0, printed_.size() - kept);
  }

  std::string with_last_words(const std::string& message) const {
    const auto words = text::trim(printed_);
    return words.empty() ? message : fmt::format("{}. Its last output:\n{}", message, words);
  }

  std::unique_ptr<os::Process> process_;  ///< Null for a worker that was running already, behind a socket.
  protocol::Channel channel_{os::Descriptor()};
  std::string printed_;
  bool killed_ = false, paused_ = false;
};

std::vector<std::string> WorkerOptions::full_environment() const {
  // These size thread pools as libraries load, before the worker's own code can.
  std::vector<std::string> entries{fmt::format("OMP_NUM_THREADS={}", setup.threads),
                                   fmt::format("MKL_NUM_THREADS={}", setup.threads),
                                   fmt::format("OPENBLAS_NUM_THREADS={}", setup.threads)};
  entries.insert(entries.end(), environment.begin(), environment.end());
  return entries;
}

Worker::Worker(WorkerOptions options) : options_(std::move(options)) { start(); }

Worker::~Worker() {
  try {
    stop();
  } catch (const std::exception& error) {
    spdlog::debug("the worker was killed, not awaited: {}", error.what());
  }
}

void Worker::stop() {
  if (const auto connection = std::move(connection_)) connection->await_exit();
}

void Worker::replace() {
  if (connection_) connection_->dismiss();
  loading_ = std::make_unique<Connection>(options_);
}

void Worker::pause() {
  if (connection_) connection_->set_paused(true);
}

void Worker::move_to(const std::vector<int>& cpus) {
  if (connection_) connection_->move_to(cpus);
}

bool Worker::keeps_its_pin() const { return !connection_ || connection_->is_confined_to(options_.setup.pin); }

void Worker::start() {
  const auto refuse = [&](const std::string& reason) {
    return InputError(fmt::format("{} cannot start: {}", text::shell_command(options_.command()), reason));
  };
  if (loading_) stop();
  // Loading libtorch from a network file system can take minutes, which is no case's fault.
  const Seconds patience(std::max(options_.timeout.value_or(0), 600.0));
  for (int attempts_left = 3; !connection_;) {
    std::unique_ptr<Connection> fresh;
    try {
      fresh = loading_ ? std::move(loading_) : std::make_unique<Connection>(options_);
      fresh->send(protocol::request_line(protocol::Hello{options_.setup}));
      const Json answer = fresh->receive(patience);
      if (answer.contains("failure")) throw InputError(answer["failure"].get<protocol::Failure>().message);
      info_ = answer.at("reply").get<protocol::WorkerInfo>();
    } catch (const RequestError& error) {
      // SIGKILL comes from outside, and says nothing about this worker.
      if (fresh->was_killed() && --attempts_left > 0) continue;
      const std::string reason = error.what();
      const bool unlinkable = reason.find("undefined symbol") != std::string::npos ||
                              reason.find("loading shared libraries") != std::string::npos;
      throw refuse(unlinkable
                       ? fmt::format("{}\nIts PyTorch may have changed or moved. {}", reason, how_to_rebuild)
                       : reason);
    } catch (const std::system_error& error) {
      throw refuse(error.code().message());
    } catch (const Json::exception&) {
      throw refuse("it does not answer as an opbench worker does");
    }
    if (info_.protocol != protocol::version) {
      throw refuse(fmt::format("it speaks protocol {}, and this opbench {}. Build both from one source",
                               info_.protocol, protocol::version));
    }
    connection_ = std::move(fresh);
    ++generation_;
  }
}

void Worker::name_oversubscription(protocol::Measurement& measurement) const {
  const auto& setup = options_.setup;
  const int threads = case_threads_.value_or(setup.threads);
  if (threads == 1) return;
  const auto allowed =
      setup.pin.empty() ? os::allowed_cpus().size() : std::set(setup.pin.begin(), setup.pin.end()).size();
  static const double quota = os::cpu_quota();
  const double cpus = std::min(static_cast<double>(allowed), quota);
  if (threads <= cpus) return;
  const char* limit = cpus == quota       ? "the cgroup's quota"
                      : setup.pin.empty() ? "this process's affinity"
                                          : "--pin";
  std::erase_if(measurement.warnings, [](const auto& warning) {
    return warning.is("busy machine") || warning.is("oversubscribed");
  });
  measurement.warnings.push_back({"oversubscribed", fmt::format("{} threads share the {} that {} allows",
                                                                threads, text::counted(cpus, "CPU"), limit)});
}

void Worker::send(const std::string& line) {
  os::check_interrupt();
  if (!connection_) start();
  busy_ = std::move(connection_);
  busy_->send(line);
}

Json Worker::receive(bool limited, const std::string& subject) try {
  // Whatever is thrown, the process is in an unknown state, and goes with this variable.
  auto connection = std::move(busy_);
  Json answer =
      connection->receive(limited ? std::optional<Seconds>(options_.timeout) : std::nullopt, subject);
  const auto failure =
      answer.contains("failure") ? std::optional(answer["failure"].get<protocol::Failure>()) : std::nullopt;
  if (!failure || !failure->fatal) connection_ = std::move(connection);
  if (failure) throw RequestError(Status::failed, failure->message);
  return std::move(answer["reply"]);
} catch (const os::Interrupted&) {
  if (!subject.empty()) spdlog::warn("interrupted while running {}", subject);
  throw;
}

}  // namespace opbench::client
