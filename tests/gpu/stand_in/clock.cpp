// The monotonic clock of the thread that uses the card.

#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>
#include <utility>

#include "tests/gpu/stand_in/card.h"

namespace stand_in {
namespace {

thread_local bool clock_is_virtual = false;

Time duration_of(const timespec& time) { return std::chrono::seconds(time.tv_sec) + Time(time.tv_nsec); }

Time read_clock(clockid_t clock) {
  timespec time{};
  syscall(SYS_clock_gettime, clock, &time);
  return duration_of(time);
}

/// Where something was queued between two readings, only the card's costs count, so that samples are exact.
/// Where nothing was, the thread's own work counts, or a block of such calls would grow for ever.
Time virtual_now() {
  static std::int64_t launches = -1;
  static Time worked{};
  const Time before = std::exchange(worked, read_clock(CLOCK_THREAD_CPUTIME_ID));
  if (std::exchange(launches, card().launches) == card().launches) card().host += worked - before;
  return card().host;
}

}  // namespace

Time real_time() { return read_clock(CLOCK_MONOTONIC); }

void use_virtual_clock() { clock_is_virtual = true; }

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (clock != CLOCK_MONOTONIC || !clock_is_virtual)
    return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  const Time now = virtual_now();
  *time = {.tv_sec = now / 1s, .tv_nsec = (now % 1s).count()};
  return 0;
}

extern "C" int nanosleep(const timespec* length, timespec* left) {
  if (!clock_is_virtual) return static_cast<int>(syscall(SYS_nanosleep, length, left));
  card().host += duration_of(*length);
  --card().pauses_to_cool;
  return 0;
}

}  // namespace stand_in
