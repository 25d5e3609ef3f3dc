#include "worker/capture/counters.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace opbench::capture {

PerfEvents::PerfEvents() {
  const auto add = [](std::vector<OpenEvent>& group, const char* name, std::uint32_t type,
                      std::uint64_t config) {
    perf_event_attr event{};
    event.size = sizeof event;
    event.type = type;
    event.config = config;
    event.disabled = group.empty();
    event.exclude_kernel = event.exclude_hv = 1;
    event.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    const int leader = group.empty() ? -1 : group.front().descriptor.get();
    const auto opened = syscall(SYS_perf_event_open, &event, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
    if (opened >= 0) group.push_back({name, os::Descriptor(static_cast<int>(opened))});
  };
  add(software_, "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
  add(hardware_, "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
  add(hardware_, "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
  add(hardware_, "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES);
  add(hardware_, "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
}

void PerfEvents::resume() const {
  for (const auto* group : {&software_, &hardware_}) {
    if (!group->empty()) ioctl(group->front().descriptor.get(), PERF_EVENT_IOC_ENABLE, 0);
  }
}

void PerfEvents::pause() const {
  for (const auto* group : {&hardware_, &software_}) {
    if (!group->empty()) ioctl(group->front().descriptor.get(), PERF_EVENT_IOC_DISABLE, 0);
  }
}

std::map<std::string, double> PerfEvents::read() const {
  std::map<std::string, double> totals;
  for (const auto* group : {&software_, &hardware_}) {
    for (const OpenEvent& counter : *group) {
      struct {
        std::uint64_t count, enabled, running;
      } value{};
      if (::read(counter.descriptor.get(), &value, sizeof value) != sizeof value || value.running == 0)
        continue;
      // Where the CPU shared its counters out in turns, this scales up as perf does.
      totals[counter.name] = static_cast<double>(value.count) *
                             (static_cast<double>(value.enabled) / static_cast<double>(value.running));
    }
  }
  return totals;
}

}  // namespace opbench::capture
