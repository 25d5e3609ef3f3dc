#include "os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>
#include <map>

#include "os/interrupt.h"
#include "text/strings.h"

namespace opbench::os {
namespace {

using SteadyClock = std::chrono::steady_clock;

std::pair<Descriptor, Descriptor> make_terminal() {
  Descriptor ours(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  Descriptor theirs(
      ours && unlockpt(ours.get()) == 0 ? open(ptsname(ours.get()), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1);
  return theirs ? std::pair(std::move(ours), std::move(theirs)) : make_pipe();
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](auto& word) { return const_cast<char*>(word.c_str()); });
  return pointers;
}

std::string signal_name(int signal) {
  static const std::map<int, std::string> names{
      {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},   {SIGHUP, "SIGHUP"},
      {SIGILL, "SIGILL"},   {SIGINT, "SIGINT"},   {SIGKILL, "SIGKILL"}, {SIGPIPE, "SIGPIPE"},
      {SIGSEGV, "SIGSEGV"}, {SIGTERM, "SIGTERM"}, {SIGTRAP, "SIGTRAP"}, {SIGXCPU, "SIGXCPU"}};
  return names.contains(signal) ? names.at(signal) : text::concat("signal ", signal);
}

}  // namespace

std::pair<Descriptor, Descriptor> make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_errno("pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> socket_pair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) throw_errno("socketpair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string Ending::describe() const {
  if (signal == 0) return text::concat("exited with status ", code);
  return text::concat("was killed by ", signal_name(signal), " (", strsignal(signal), ")");
}

Deadline::Deadline(std::optional<Seconds> limit)
    : left_(limit.value_or(std::chrono::years(10))),
      longest_wait_(std::max<Seconds>(left_ / 10, Milliseconds(1))) {}

bool Deadline::has_passed() {
  const auto before = std::exchange(asked_, SteadyClock::now());
  left_ -= std::min<Seconds>(asked_ - before, longest_wait_);
  return left_.count() <= 0;
}

std::optional<std::size_t> wait_readable(std::initializer_list<int> descriptors, Seconds patience) {
  std::vector<pollfd> watched;
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  watched.push_back({interrupt_descriptor(), POLLIN, 0});
  const int milliseconds = static_cast<int>(std::clamp(std::ceil(Milliseconds(patience).count()), 0.0, 1e9));
  if (poll(watched.data(), watched.size(), milliseconds) < 0 && errno != EINTR) throw_errno("poll");
  for (std::size_t i = 0; i < descriptors.size(); ++i)
    if (watched[i].revents) return i;
  check_interrupt();
  return std::nullopt;
}

Process::Process(const Command& command, const Descriptor& channel) {
  const auto program = find_program(command.argv.at(0));
  if (!program) throw std::system_error(ENOENT, std::generic_category(), "cannot start " + command.argv[0]);
  const auto path = std::filesystem::absolute(*program);
  const auto environment = environment_with(command.environment);
  const auto argv = pointers_to(command.argv), envp = pointers_to(environment);
  auto [output, child_output] = command.on_terminal ? make_terminal() : make_pipe();
  auto [verdict, child_verdict] = make_pipe();

  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw_errno("fork");
  if (pid_ == 0) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(127);
    const int report = fcntl(child_verdict.get(), F_DUPFD_CLOEXEC, channel_number + 1);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(child_output.get(), STDOUT_FILENO);
    dup2(child_output.get(), STDERR_FILENO);
    if (channel) fcntl(dup2(channel.get(), channel_number), F_SETFD, 0);
    if (command.directory.empty() || chdir(command.directory.c_str()) == 0)
      execve(path.c_str(), argv.data(), envp.data());
    const char reason = static_cast<char>(errno);
    _exit(write(report, &reason, 1) == 1 ? 127 : 126);
  }

  child_verdict = Descriptor();
  if (std::string reason; verdict.read_some(reason)) {
    waitpid(pid_, nullptr, 0);
    throw std::system_error(reason[0], std::generic_category(), "cannot start " + command.argv[0]);
  }
  output_ = std::move(output);
}

std::unique_ptr<Process> Process::adopt(pid_t child, Descriptor output) {
  siginfo_t info{};
  if (child <= 0 || waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return nullptr;
  return std::unique_ptr<Process>(new Process(child, std::move(output)));
}

Process::~Process() {
  kill();
  // LLVM's and Intel's OpenMP remove this file only in an orderly exit. `ab` ends dozens of workers a second
  // without one, which would soon fill a container's /dev/shm.
  unlink(text::concat("/dev/shm/__KMP_REGISTERED_LIB_", pid_, '_', getuid()).c_str());
  waitpid(pid_, nullptr, 0);
}

void Process::kill() const { signal(SIGKILL); }

void Process::signal(int number) const { ::kill(-pid_, number); }

void Process::read_output(std::string& text) {
  if (!output_.read_some(text)) output_ = Descriptor();
}

std::optional<Ending> Process::wait(std::string& text, Deadline deadline) {
  while (true) {
    // The child stays a zombie until destruction, so that its group's number cannot pass to another.
    siginfo_t info{};
    waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT);
    // A grandchild may keep the output open, so its end is no sign to wait for.
    const Seconds patience =
        std::min<Seconds>(Milliseconds(info.si_pid != 0 || !output_ ? 1 : 200), deadline.next_wait());
    const bool readable = (info.si_pid == 0 || output_) && wait_readable({output()}, patience);
    if (readable) read_output(text);
    if (info.si_pid != 0 && !readable)
      return info.si_code == CLD_EXITED ? Ending{.code = info.si_status} : Ending{.signal = info.si_status};
    if (deadline.has_passed()) return std::nullopt;
    check_interrupt();
  }
}

Finished run(const Command& command, std::optional<Seconds> limit) {
  Process process(command);
  Finished finished;
  const auto ending = process.wait(finished.output, Deadline(limit));
  finished.timed_out = !ending;
  finished.ending = ending.value_or(Ending{.signal = SIGKILL});
  return finished;
}

void run_in_copy(const std::function<void()>& step) {
  const pid_t copy = fork();
  if (copy > 0) waitpid(copy, nullptr, 0);
  if (copy != 0) return;
  setsid();
  step();
  _exit(0);
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::map<std::string, std::string> by_name;
  const auto set = [&](const std::string& entry) { by_name[entry.substr(0, entry.find('='))] = entry; };
  for (char** entry = environ; *entry; ++entry) set(*entry);
  for (const auto& entry : changes) set(entry);
  std::vector<std::string> entries;
  entries.reserve(by_name.size());
  for (const auto& [name, entry] : by_name) entries.push_back(entry);
  return entries;
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  const auto runnable = [](const std::filesystem::path& path) {
    std::error_code unreadable;
    return std::filesystem::is_regular_file(path, unreadable) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) return runnable(name) ? std::optional(name) : std::nullopt;
  const char* folders = std::getenv("PATH");
  for (const std::filesystem::path folder : text::split(folders ? folders : "/usr/bin:/bin", ':'))
    if (runnable(folder / name)) return folder / name;
  return std::nullopt;
}

std::filesystem::path own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace opbench::os
