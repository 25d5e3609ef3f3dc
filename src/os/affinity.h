#pragma once

#include <sys/types.h>

#include <vector>

// Which CPUs a process runs on. A move can fail to have an effect, as in a container without /proc.
namespace opbench::os {

/// The other CPUs that this process may use, and whose memory is as near to `cpu` as its own.
std::vector<int> neighbours_of(int cpu);

/// Confines this thread, and those that it starts from now on. False if it cannot have all of `cpus`.
bool pin_this_thread(const std::vector<int>& cpus);

/// Confines all threads of a process, and of its descendants, to `cpus`.
void move_process(pid_t process, const std::vector<int>& cpus);
/// Whether they all may use just those.
bool is_confined_to(pid_t process, const std::vector<int>& cpus);

/// Confines this thread to some CPUs for as long as it lives. With none, it does nothing.
class JoinedCpus {
 public:
  explicit JoinedCpus(const std::vector<int>& cpus);
  JoinedCpus(const JoinedCpus&) = delete;
  JoinedCpus& operator=(const JoinedCpus&) = delete;
  ~JoinedCpus();

 private:
  std::vector<int> before_;
};

}  // namespace opbench::os
