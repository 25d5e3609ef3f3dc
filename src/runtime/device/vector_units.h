#pragma once

#include <cstddef>

// An Intel server core turns its wide vector units down after about 0.67 ms without use, and the next kernel
// that needs them runs slowly until the voltage is back. That adds 0.1 to 0.4 ms to a call. Renewing and
// flushing a few megabytes is such a pause, which neither a loop of calls nor a model has: it made a matrix
// product of 0.54 ms read 0.96 ms, and scatter by a quarter. So the loops that fill a long pause do some
// vector arithmetic now and then. A short pause gets none, since scalar code runs a little slower while the
// units are on.
namespace opbench::device {

/// Says that a call has ended, so that the pause is counted from here.
void begin_pause();

/// For a loop over memory, after every `bytes` of it. These are at most `bytes_between_exercises`.
void keep_vector_units_on(std::size_t bytes);
/// Copying or evicting this much takes about a tenth of a millisecond.
constexpr std::size_t bytes_between_exercises = 512 << 10;

}  // namespace opbench::device
