#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "results/records.h"

namespace opbench::sweep {

/// Shows on stderr how far a run is: a bar on a terminal, else plain lines. It draws only between cases, so
/// that nothing runs beside a measurement.
class Progress {
 public:
  explicit Progress(std::uint64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void starting(const spec::Case& c);
  void finished(const results::Row& row);
  /// Takes the bar away, to make room for a message.
  void clear();

 private:
  bool is_due(std::chrono::milliseconds interval);
  std::string time_left() const;

  std::uint64_t total_, done_ = 0;
  bool as_bar_, drawn_ = false;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now(), shown_;
};

}  // namespace opbench::sweep
