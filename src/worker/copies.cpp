#include "worker/copies.h"

#include <ATen/Version.h>
#include <dlfcn.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>

#include "ops/hosted/object.h"
#include "os/process.h"
#include "protocol/channel.h"
#include "worker/session/mapped_constants.h"

namespace opbench::worker {
namespace {

/// An interpreter that hosts the worker must be told of a fork. A native worker has no such function.
void tell_python(const char* function) {
  if (void* const found = dlsym(RTLD_DEFAULT, function)) reinterpret_cast<void (*)()>(found)();
}

[[noreturn]] void run_as_copy(std::vector<os::Descriptor> given, const std::function<int()>& serve) {
  dup2(given[0].get(), os::Process::channel_number);
  for (const int standard : {STDOUT_FILENO, STDERR_FILENO}) dup2(given[1].get(), standard);
  given.clear();
  tell_python("PyOS_AfterFork_Child");
  // Its greeting would do this, but now it overlaps with the making of the other side's copy.
  map_constants({});
  // By its first request the copy has been adopted, so that this ties it to opbench's life.
  pollfd first_request{os::Process::channel_number, POLLIN, 0};
  poll(&first_request, 1, -1);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int status = serve();
  // libtorch's static destructors would take longer than a round.
  std::fflush(nullptr);
  _exit(status);
}

/// Forks a grandchild whose parent exits at once. opbench then adopts it, and can pause it, await it and
/// learn how it died, as with any worker. It calls `run`, which must not return. Gives its id, or -1.
///
/// The process in between borrows this one's memory, since copying and freeing a second set of page tables
/// would take a fifth of a round.
pid_t fork_orphan(const std::function<void()>& run) {
  volatile pid_t orphan = -1;
  // NOLINTBEGIN(bugprone-unsafe-functions,clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  const pid_t parent = vfork();
  if (parent == 0) {
    const pid_t child = fork();
    if (child == 0) run();
    if (child > 0 && setpgid(child, child) == 0) orphan = child;
    _exit(0);
  }
  // NOLINTEND(bugprone-unsafe-functions,clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  if (parent > 0) waitpid(parent, nullptr, 0);
  return orphan;
}

/// Its id, or nothing if there is none.
std::string make_copy(std::vector<os::Descriptor> given, const std::function<int()>& serve) {
  if (hosted::is_hosted()) hosted::bridge().call("before_fork");
  std::fflush(nullptr);
  tell_python("PyOS_BeforeFork");
  const pid_t copy = fork_orphan([&] { run_as_copy(std::move(given), serve); });
  tell_python("PyOS_AfterFork_Parent");
  return copy > 0 ? std::to_string(copy) : "";
}

}  // namespace

int serve_copies(const std::function<int()>& serve) {
  // Each copy would otherwise take milliseconds to identify the processor.
  at::get_cpu_capability();
  const protocol::Channel requests{os::Descriptor(os::Process::channel_number)};
  for (auto given = requests.receive_descriptors(); given.size() == 2; given = requests.receive_descriptors())
    requests.send(make_copy(std::move(given), serve));
  return 0;
}

}  // namespace opbench::worker
