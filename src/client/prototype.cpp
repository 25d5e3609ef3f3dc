#include "client/prototype.h"

#include <spdlog/spdlog.h>
#include <sys/prctl.h>

#include <cstdlib>

#include "client/worker.h"

namespace opbench::client {
namespace {

/// While it lives, a descendant whose parent exits becomes this process's child.
struct AdoptingOrphans {
  AdoptingOrphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }
  AdoptingOrphans(const AdoptingOrphans&) = delete;
  AdoptingOrphans& operator=(const AdoptingOrphans&) = delete;
  ~AdoptingOrphans() { prctl(PR_SET_CHILD_SUBREAPER, 0); }
};

}  // namespace

Prototype::Prototype(const WorkerOptions& options) {
  os::Command command{.argv = options.command(), .environment = options.full_environment()};
  command.argv.emplace_back("--copies");
  auto [ours, theirs] = os::socket_pair();
  process_.emplace(command, theirs);
  requests_ = protocol::Channel(std::move(ours));
}

std::optional<pid_t> Prototype::ask_for_copy(const os::Descriptor& channel, const os::Descriptor& output) {
  const AdoptingOrphans adopting;
  if (!requests_.send_descriptors({channel.get(), output.get()})) return std::nullopt;
  std::string printed;
  // The first answer waits for the libraries to load, perhaps from a network file system.
  for (os::Deadline deadline(std::chrono::minutes(10)); !deadline.has_passed();) {
    if (const auto line = requests_.take_line()) {
      if (spdlog::should_log(spdlog::level::warn)) std::fwrite(printed.data(), 1, printed.size(), stderr);
      return static_cast<pid_t>(std::strtol(line->c_str(), nullptr, 10));
    }
    const auto ready = os::wait_readable({process_->output(), requests_.descriptor()}, deadline.next_wait());
    if (ready == 0U) process_->read_output(printed);
    if (ready == 1U && !requests_.fill()) break;
  }
  spdlog::debug("the worker makes no copies: {}", printed);
  return std::nullopt;
}

std::unique_ptr<os::Process> Prototype::copy(const os::Descriptor& channel) {
  if (!process_) return nullptr;
  auto [output, its_output] = os::make_pipe();
  const auto pid = ask_for_copy(channel, its_output);
  auto adopted = pid ? os::Process::adopt(*pid, std::move(output)) : nullptr;
  if (!adopted) process_.reset();
  return adopted;
}

}  // namespace opbench::client
