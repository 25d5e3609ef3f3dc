#pragma once

#include <deque>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "compare/lineup.h"
#include "protocol/turns.h"

namespace opbench::compare {

/// What one side made of one pass of one case in one round.
struct SideTurns {
  std::size_t side = 0;
  bool has_pass = true;
  std::string error;
  protocol::Clock clock = protocol::Clock::host;
  std::vector<double> times;  ///< The median of each turn. The sides' n-th turns were neighbours.
  std::vector<protocol::Warning> warnings;

  bool ran() const { return has_pass && error.empty(); }
};

/// Adds a warning unless its topic is there.
void keep_if_new(std::vector<protocol::Warning>& warnings, const protocol::Warning& warning);

/// A worker for each side. They take turns, and while one runs the others are paused, or their idle threads
/// would spin.
class Sides {
 public:
  /// Throws InputError, as do the others, if a worker cannot start.
  explicit Sides(const PerSide<client::WorkerOptions>& options);

  client::Worker& worker(std::size_t side) { return workers_[side]; }

  /// Replaces all processes with fresh ones.
  void renew();

  /// The clock that budgets go by. It stands still while a GPU loads a case's libraries and kernels, which
  /// each fresh process does again.
  std::chrono::steady_clock::time_point now() const { return std::chrono::steady_clock::now() - loading_; }

  /// Has the sides in `which` take turns in random order for about `time`, on as many fresh allocations as
  /// fit, and at least one. It ends at once, with no times, if a side cannot run or the sides' clocks differ.
  std::vector<SideTurns> take_turns(const std::vector<std::size_t>& which, const PerSide<spec::Case>& cases,
                                    const protocol::Settings& settings, protocol::Pass pass, Seconds time);

 private:
  std::vector<std::size_t> random_order(std::size_t count);
  /// `request_of` gives a side's request. The replies are in the order of `turns`, which takes the errors.
  template <typename RequestOf>
  auto ask_each(std::vector<SideTurns>& turns, const RequestOf& request_of);

  std::deque<client::Worker> workers_;
  std::chrono::nanoseconds loading_{};
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace opbench::compare
