#pragma once

#include <map>
#include <string>
#include <vector>

#include "os/descriptor.h"

namespace opbench::capture {

/// The kernel's performance counters for the calling thread, in user space. `perf stat` reads the same ones,
/// but for a whole process. Those that the machine lacks or forbids are left out.
class PerfEvents {
 public:
  PerfEvents();
  void resume() const;
  void pause() const;
  /// Totals so far, under perf's names.
  std::map<std::string, double> read() const;

 private:
  struct OpenEvent {
    const char* name;
    os::Descriptor descriptor;
  };

  /// A group is counted whole or not at all, so a busy CPU's counters must not take the kernel's with them.
  std::vector<OpenEvent> software_, hardware_;
};

}  // namespace opbench::capture
