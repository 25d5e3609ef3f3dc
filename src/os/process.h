#pragma once

#include <sys/types.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.h"
#include "text/units.h"

namespace opbench::os {

struct Command {
  std::vector<std::string> argv;         ///< Never shell text. The program is looked for on PATH.
  std::vector<std::string> environment;  ///< "NAME=VALUE" entries, laid over this program's own.
  std::filesystem::path directory;       ///< Empty: this program's.
  bool on_terminal = false;              ///< Makes a program that buffers its output give each line at once.
};

/// The reading end, then the writing end. Both throw std::system_error.
std::pair<Descriptor, Descriptor> make_pipe();
std::pair<Descriptor, Descriptor> socket_pair();

/// How a process ended.
struct Ending {
  int code = 0, signal = 0;

  bool ok() const { return code == 0 && signal == 0; }
  /// "exited with status 3", "was killed by SIGSEGV (Segmentation fault)".
  std::string describe() const;
};

/// A time limit that stands still while the program is suspended, as by Ctrl-Z or `scontrol suspend`. No
/// clock leaves that time out, so waits are cut into tenths of the limit, and none counts for more than a
/// tenth.
class Deadline {
 public:
  explicit Deadline(std::optional<Seconds> limit = {});

  bool has_passed();
  /// How long to wait before asking again.
  Seconds next_wait() const { return std::min(left_, longest_wait_); }

 private:
  Seconds left_, longest_wait_;
  std::chrono::steady_clock::time_point asked_ = std::chrono::steady_clock::now();
};

/// Waits until one of `descriptors` is readable and gives its position, or nothing after `patience`. Negative
/// descriptors are passed over. Throws Interrupted.
std::optional<std::size_t> wait_readable(std::initializer_list<int> descriptors, Seconds patience);

/// A child in a process group of its own. It dies with the thread that started it, and the whole group is
/// killed on destruction.
class Process {
 public:
  /// The child's descriptor of `channel`.
  static constexpr int channel_number = 3;

  /// Throws std::system_error if the program cannot be started.
  explicit Process(const Command& command, const Descriptor& channel = Descriptor());
  /// Takes charge of a running child that leads its group. Null if `child` is no child of this process.
  static std::unique_ptr<Process> adopt(pid_t child, Descriptor output);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// The child's standard output and error together; -1 once they have ended.
  int output() const { return output_.get(); }
  /// Appends what `output` holds now.
  void read_output(std::string& text);

  /// Gathers output until the child ends. Nothing at the deadline, and the child runs on. Throws Interrupted.
  std::optional<Ending> wait(std::string& text, Deadline deadline);
  pid_t id() const { return pid_; }
  void kill() const;
  /// Sends a signal to the whole group.
  void signal(int number) const;

 private:
  Process(pid_t child, Descriptor output) : pid_(child), output_(std::move(output)) {}

  pid_t pid_ = -1;
  Descriptor output_;
};

struct Finished {
  Ending ending;
  bool timed_out = false;
  std::string output;  ///< Standard output and error together.

  bool ok() const { return ending.ok() && !timed_out; }
};

/// Runs a command to its end, or kills it at the limit. Throws std::system_error and Interrupted.
Finished run(const Command& command, std::optional<Seconds> limit = {});

/// Runs `step` in a copy of this process, which a signal to this one or its group does not end, and awaits
/// it.
void run_in_copy(const std::function<void()>& step);

/// This program's "NAME=VALUE" entries, with `changes` laid over them.
std::vector<std::string> environment_with(const std::vector<std::string>& changes);

/// The executable that `name` means: itself if it has a slash, else the first on PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

/// This program's own file.
std::filesystem::path own_program();

}  // namespace opbench::os
